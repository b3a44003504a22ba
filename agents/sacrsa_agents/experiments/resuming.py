"""Whether a store holds the sweep that is asked for, and if not, how the two differ."""

from collections.abc import Mapping
from typing import Any

from sacrsa_agents.experiments.plan import Plan
from sacrsa_agents.experiments.store import Store


def begin_or_resume(store: Store, plan: Plan) -> None:
    """Make `store` ready for the plan's runs. One that holds another sweep is left as it is."""
    stored = store.manifest()
    if stored is None:
        store.begin(plan.manifest, plan.games)
        return
    with store.reading():
        difference = _difference(stored, plan.manifest)
    if difference:
        raise ValueError(
            f"{store.place} holds the runs of a different sweep: {difference}. Nothing was "
            "changed. Choose another folder, or delete this one to start again."
        )


def _difference(stored: Mapping[str, Any], asked: Mapping[str, Any]) -> str | None:
    for name, digest in asked["games"].items():
        if stored["games"].get(name, digest) != digest:
            return f"the game {name!r} has changed since they ran"
    for old, new in zip(stored["settings"], asked["settings"], strict=False):
        for key in old | new:
            if key not in ("problem", "speaker", "exact") and old.get(key) != new.get(key):
                return f"it has {key} {old.get(key)!r} where this one has {new.get(key)!r}"
    for key in ("settings", "seeds"):
        if len(stored[key]) != len(asked[key]):
            return f"it has {len(stored[key]):,} {key} and this one has {len(asked[key]):,}"
    for key in ("seeds", "target", "evaluations"):
        if stored[key] != asked[key]:
            return f"they differ in {key}"
    digests = zip(stored["listener_digests"], asked["listener_digests"], strict=True)
    for setting, (old, new) in zip(asked["settings"], digests, strict=True):
        if old != new:
            return f"the listener {setting['listener']!r} has changed its answers since they ran"
    return None

import numpy as np
import pandas as pd
import pytest

from sacrsa_agents import fit
from sacrsa_gym import Game, solve
from sacrsa_gym.rsa import Latents

FIXED = {"rationality": 1.7, "depth": 2, "cost_weight": 0.6, "lapse": 0.1, "resamples": 0}
PAIR = "blue square|blue circle"


def random_latents(rng, truth, objects=slice(None), said=slice(None)):
    lexica = np.stack([truth, truth**3])[:, said][:, :, objects]
    return Latents(
        [1, 2],
        truth=lexica,
        questions=rng.integers(3, size=(2, 6))[:, objects],
        social=[0.3, 0],
        values=rng.random(6)[objects],
        observation=rng.dirichlet(np.ones(3), (2, 6))[:, objects],
        belief="sampled",
    )


@pytest.mark.parametrize(
    "variant",
    [
        {},
        {"depth": 0},
        {"depth": None, "rationality": 0.5},
        {"prior_in": "pragmatic"},
        {"prior_in": "last"},
        {"objective": "rate_distortion"},
        {"semantics": "exponential"},
        {"channel": True},
        {"latents": True, "depth": 1},
        {"latents": True, "channel": True},
        {"incremental": True, "depth": 1},
    ],
    ids=str,
)
def test_a_batch_of_scenes_equals_solve_in_each(variant):
    rng = np.random.default_rng(0)
    truth = rng.random((9, 6)) * (rng.random((9, 6)) < 0.35)
    truth[0] = 0.5 * (np.arange(6) > 0)  # The first meaning is sometimes indescribable.
    words = [f"{first} {second}" for first in "abc" for second in "xyz"]
    costs = np.zeros(9) if "incremental" in variant else rng.random(9)
    game, noise = Game(truth, rng.random(6), costs, words), np.eye(9) + 0.02 * rng.random((9, 9))

    def arguments(objects, said):
        channel = noise[said][:, said]
        made = {
            "channel": channel / channel.sum(axis=1, keepdims=True),
            "latents": random_latents(np.random.default_rng(1), truth, objects, said),
        }
        return FIXED | {name: made.get(name, value) for name, value in variant.items()}

    rows, expected = [], []
    for number in range(15):
        objects = np.r_[rng.integers(1, 6), rng.integers(6, size=rng.integers(1, 4))]
        said = np.r_[0, 1 + rng.permutation(8)[: rng.integers(2, 9)]]
        settings = arguments(objects, said)
        del settings["resamples"], settings["lapse"]
        labels = np.array(words)[said]
        rsa = solve(
            Game(truth[said][:, objects], game.prior[objects], costs[said], labels), **settings
        )
        scene = [number, "|".join(game.meanings[m] for m in objects), "|".join(labels)]
        alike = objects == objects[-1]
        for task in ("production", "comprehension"):
            rows.append([*scene, task, game.meanings[objects[-1]], labels[-1]])
        expected.append(0.9 * rsa.speaker[-1, -1] + 0.1 / len(said))
        expected.append(0.9 * rsa.listener[-1, alike].sum() + 0.1 * alike.mean())

    columns = ["condition", "scene", "alternatives", "task", "meaning", "utterance"]
    result = fit(pd.DataFrame(rows, columns=columns), game, **arguments(*[slice(None)] * 2))
    assert result.cells.query("count > 0")["model"].to_numpy() == pytest.approx(expected, abs=1e-7)
    assert result.log_likelihood == pytest.approx(np.log(expected).sum())
    assert result.cells["model"].sum() == pytest.approx(30)


def test_targets_and_distractors_are_a_scene_in_any_order(shapes):
    said = {"task": "production", "utterance": ["square", "blue"]}
    scenes = ["blue circle | blue square|blue circle", "green square|blue square"]
    listed = fit(pd.DataFrame(said | {"meaning": "blue square", "scene": scenes}), shapes, **FIXED)
    first, second = ["blue circle", "green square"], ["blue circle", None]
    for frame, columns in [
        ({"target": "blue square", "Distractor 1": first, "Distractor 2": second}, {}),
        ({"meaning": "blue square", "a": first, "b": second}, {"distractors": ["a", "b"]}),
    ]:
        result = fit(pd.DataFrame(said | frame), shapes, columns=columns, **FIXED)
        assert result.cells.equals(listed.cells)


def test_a_listener_may_choose_a_distractor(shapes):
    trial = {"target": "blue square", "distractor": "blue circle", "meaning": "blue circle"}
    result = fit(pd.DataFrame([trial | {"utterance": "blue"}]), shapes, task="listener", **FIXED)
    assert result.log_likelihood == pytest.approx(np.log(0.5))


@pytest.mark.parametrize(
    ("trial", "message"),
    [
        ({"scene": "blue square|blue cirle"}, "Did you mean 'blue circle'"),
        ({"scene": "blue circle|green square"}, "'blue square' is not in this trial's"),
        ({"scene": "kitchen"}, "scene=None"),
        ({"alternatives": "green|square"}, "not on offer"),
        ({"context": PAIR}, "map it with scene=context"),
        ({"distractor": "blue circle", "task": "comprehension"}, "no 'target' column"),
    ],
)
def test_bad_scenes_are_named(shapes, trial, message):
    trial = {"task": "production", "meaning": "blue square", "utterance": "blue"} | trial
    with pytest.raises(ValueError, match=message):
        fit(pd.DataFrame([trial]), shapes, **FIXED)


def test_categories_add_up_their_answers_and_conditions_pool_their_scenes(shapes):
    categories = {"blue": "colour", "green": "colour", "square": "shape", "circle": "shape"}
    data = pd.DataFrame(
        [
            (PAIR, "blue square", "blue", 2),
            (PAIR, "blue square", "shape", 8),
            ("blue square|green square", "blue square", "colour", 30),
        ],
        columns=["scene", "meaning", "utterance", "count"],
    ).assign(condition="all", task="production")
    result = fit(data, shapes, categories=categories, rationality=1, depth=1, lapse=0)
    assert list(result.cells["model"]) == pytest.approx([1 / 3, 2 / 3, 2 / 3, 1 / 3])
    assert result.log_likelihood == pytest.approx(2 * np.log(1 / 3) + 38 * np.log(2 / 3))
    pooled = result.pooled.set_index("answer").loc["colour"]
    assert [pooled["people"], pooled["model"]] == pytest.approx([32 / 40, (10 / 3 + 20) / 40])
    assert result.is_pooled


def test_more_than_a_thousand_games_make_one_fit():
    values = np.linspace(0.1, 0.9, 1_001)
    games = {name: Game([[x, 1 - x], [1 - x, x]]) for name, x in enumerate(values)}
    first = values**3 / (values**3 + (1 - values) ** 3)
    data = pd.DataFrame({"game": [*games] * 2, "utterance": np.repeat(["u1", "u2"], 1_001)})
    data = data.assign(meaning="m1", count=np.r_[first, 1 - first])
    result = fit(data, games, task="production", depth=1, lapse=0)
    assert result.estimates["rationality"] == pytest.approx(3, abs=1e-3)

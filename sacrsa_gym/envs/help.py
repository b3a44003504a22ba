"""What `help(env.unwrapped)` shows: an environment's own docstring, then what all share."""

import inspect

from sacrsa_gym.envs.dynamics import Dynamics

SHARED_ARGUMENTS = {
    "reward": """"log" (the default) pays the log of the listener's belief in the meaning,
        "probability" pays that belief, and "success" pays 1 for a right guess. Costs come off.""",
    "reward_floor": """The least that a log belief counts for, and the pay for a masked action.
        By default -20, or lower if the game needs it: see `harmless_floor`.""",
    "split": """"train" (the default), or "held_out" for the listeners, scenes or meanings that
        training never meets.""",
}
FORMS = """\
    render_mode: None (the default), "ansi" or "rgb_array".

Infos hold `is_success` and, with discrete actions, `action_mask`. `gym.make_vec` also takes
`num_envs`, and `autoreset_mode`: "same_step" (the default), "next_step" or "disabled".
`optimum`, `regret` and `success`, from sacrsa_gym, give exact scores."""


def environment_help(dynamics: Dynamics) -> str:
    """The help text of an environment with these dynamics."""
    taken = inspect.signature(type(dynamics)).parameters
    shared = [f"    {name}: {text}" for name, text in SHARED_ARGUMENTS.items() if name in taken]
    spaces = (
        f"Spaces here: observations {dynamics.observation_space}, actions {dynamics.action_space}."
    )
    return "\n".join(
        [inspect.getdoc(dynamics) or "", "", spaces, "", "Shared args:", *shared, FORMS]
    )

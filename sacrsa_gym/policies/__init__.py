"""Policies in the forms that users bring: tables, functions and agents."""

from sacrsa_gym.policies.forms import (
    Policy,
    agent_of,
    checked_answer,
    in_order,
    is_table,
    own_objective,
    probability_function,
    table_or_function,
)

__all__ = [
    "Policy",
    "agent_of",
    "checked_answer",
    "in_order",
    "is_table",
    "own_objective",
    "probability_function",
    "table_or_function",
]

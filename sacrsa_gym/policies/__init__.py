"""Policies in the forms that users bring: tables, functions and agents."""

from sacrsa_gym.policies.forms import (
    Policy,
    agent_of,
    checked_answer,
    in_order,
    is_table,
    probability_function,
    read_policy,
    spaces_of,
    table_or_function,
    temperature_of,
)

__all__ = [
    "Policy",
    "agent_of",
    "checked_answer",
    "in_order",
    "is_table",
    "probability_function",
    "read_policy",
    "spaces_of",
    "table_or_function",
    "temperature_of",
]

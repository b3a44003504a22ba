"""Soft Actor-Critic on tables, in closed form. No torch."""

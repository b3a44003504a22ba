"""Plots. Each draws on the Matplotlib axes `ax`, or on a new figure, and returns the axes."""

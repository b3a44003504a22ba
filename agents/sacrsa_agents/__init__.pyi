from .diagnostics.check import check_agent as check_agent

"""`python -m sacrsa_agents.cli`, the same as `sacrsa`."""

from sacrsa_agents.cli import main

main()

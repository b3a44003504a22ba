"""Listeners: who the speaker talks to. Each maps a game to a table `[utterance, meaning]`."""

from sacrsa_gym.listeners.audience import Audience
from sacrsa_gym.listeners.changing import Drifting, Learning, Mirror
from sacrsa_gym.listeners.composite import Limited, Noisy
from sacrsa_gym.listeners.listener import Listener, Partner
from sacrsa_gym.listeners.population import Population
from sacrsa_gym.listeners.reasoning import Latent, LexicalUncertainty, Literal, Pragmatic, Unknown
from sacrsa_gym.listeners.registry import LISTENERS, ListenerLike, as_listener, register_listener

register_listener("literal", Literal)
register_listener("pragmatic", Pragmatic)
register_listener("mirror", Mirror)
register_listener("noisy", Noisy)
register_listener("unknown", Unknown)
register_listener("population", Population)
register_listener("limited", Limited)
register_listener("lexical_uncertainty", LexicalUncertainty)
register_listener("latent", Latent)
register_listener("learning", Learning)
register_listener("drifting", Drifting)

__all__ = [
    "LISTENERS",
    "Audience",
    "Listener",
    "ListenerLike",
    "Partner",
    "as_listener",
    "register_listener",
]

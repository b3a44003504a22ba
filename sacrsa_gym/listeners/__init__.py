"""Listeners: who the speaker talks to. Each maps a game to a table `[utterance, meaning]`.

`listener`             What every listener reduces to: a list of partners, each with a table.
`reasoning`            The listeners of RSA. `scenes` lets them reason among the objects present.
`lexical_uncertainty`  The listener who is unsure of the speaker's lexicon.
`hearing`              Listeners who mishear, or know only some of the words.
`changing`             Listeners who learn or drift.
`population`           Several listeners as one.
`custom`               A user's table or function.
`registry`             From a `listener=` argument to one of these.
`audience`             The partners as arrays, for an environment to talk to.
"""

from sacrsa_gym.listeners.audience import Audience
from sacrsa_gym.listeners.changing import Drifting, Learning
from sacrsa_gym.listeners.hearing import Limited, Noisy
from sacrsa_gym.listeners.lexical_uncertainty import LexicalUncertainty
from sacrsa_gym.listeners.listener import Listener, Partner
from sacrsa_gym.listeners.population import Population
from sacrsa_gym.listeners.reasoning import Latent, Literal, Mirror, Pragmatic, Unknown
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

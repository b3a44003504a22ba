"""What `solve` returns: two tables, and measures of them that are computed on first use."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from sacrsa_gym.games import Game
from sacrsa_gym.games.display import html_table
from sacrsa_gym.probability import Floats, entropy, normalise
from sacrsa_gym.rsa.recursion import Recursion

MOST_SHOWN = 3


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """What `solve` returns: an RSA speaker, its listener, and measures of the two.

    The leading axes `...`, and the shape of each measure, are those of `rationality`. Measures are
    in nats, averaged over the prior of the meanings that something describes.

    Attributes:
        game: The game that was solved.
        rationality: A number or an array, broadcast with the cost weight.
        depth: The depth asked for. For the limit, the greatest depth that was run.
        speaker: `[..., meaning, utterance]`. Each row sums to 1.
        listener: `[..., utterance, meaning]`. Each row sums to 1.

    Example:
        >>> from sacrsa_gym import solve
        >>> rsa = solve("scalar", rationality=[1, 4])
        >>> rsa.speaker.shape, rsa.success.round(2)
        ((2, 4, 3), array([0.67, 0.75]))
    """

    game: Game
    rationality: Floats | float
    depth: int
    speaker: Floats
    listener: Floats
    _recursion: Recursion

    @cached_property
    def entropy(self) -> Floats:
        """The speaker's entropy, H(U|M)."""
        return entropy(self.speaker) @ self._prior

    @cached_property
    def mutual_information(self) -> Floats:
        """How much the utterance that is said tells about the meaning, I(M;U)."""
        return np.maximum(entropy(self._prior @ self.speaker) - self.entropy, 0.0)

    @cached_property
    def success(self) -> Floats:
        """The chance that a guess drawn from the listener is the speaker's meaning."""
        return self._expected(self.listener)

    @cached_property
    def objective(self) -> Floats:
        """What the recursion climbs: H(U|M) + rationality · E[log L(m|u) − cost(u)].

        Under "rate_distortion", −I(M;U) takes the place of H(U|M).
        """
        cost = self._recursion.cost_weight * (self._prior @ self.speaker @ self.game.costs)
        utility = self._expected(np.log(np.maximum(self.listener, np.finfo(float).tiny))) - cost
        spread = -self.mutual_information if self._recursion.is_rate_distortion else self.entropy
        return spread + self.rationality * utility

    @cached_property
    def _prior(self) -> Floats:
        """The prior over the meanings that can be expressed, be it only by a false utterance."""
        is_guessed = self.listener.any(axis=tuple(range(self.listener.ndim - 1)))
        return normalise(self.game.prior * (self._recursion.lexicon.any(axis=0) | is_guessed))

    def _expected(self, values: Floats) -> Floats:
        """The mean of `values[..., heard, meaning]` when this speaker speaks."""
        channel = self._recursion.channel
        heard = self.speaker if channel is None else self.speaker @ normalise(channel)
        return np.einsum("...mh,...hm->...m", heard, values) @ self._prior

    def __repr__(self) -> str:
        count = np.size(self.rationality)
        at = (
            f"{count:,} rationalities"
            if np.ndim(self.rationality)
            else f"rationality {self.rationality:g}"
        )
        return f"<Solution at depth {self.depth:,} and {at}, of {self.game!r}>"

    def _repr_html_(self) -> str:
        rationality, parts = np.asarray(self.rationality), []
        labels = self.game.meanings, self.game.utterances
        for point in islice(np.ndindex(rationality.shape), MOST_SHOWN):
            at = f"at depth {self.depth:,}, rationality {rationality[point]:g}"
            parts.append(html_table(self.speaker[point], *labels, f"Speaker {at}"))
            parts.append(html_table(self.listener[point], *labels[::-1], f"Listener {at}"))
        if rationality.size > MOST_SHOWN:
            parts.append(f"<p>The first {MOST_SHOWN} of {rationality.size:,} solutions.</p>")
        return "".join(parts)

"""How partners' tables change as they listen: by learning, and by drifting."""

from typing import Any

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.listeners.listener import Partner
from sacrsa_gym.probability import Floats, normalise


class Memory:
    """Keeps `tables[partner, heard, meaning]` up to date, in place.

    Each row of a table is its evidence, normalised. The evidence starts as the table itself.
    """

    def __init__(self, tables: Floats, partners: list[Partner]) -> None:
        self._tables, self._partners = tables, partners
        self._first, self._evidence, self._exchanges = tables.copy(), tables.copy(), 0
        self._learns = any(partner.learn for partner in partners)
        self._drifts = [(place, one.drift) for place, one in enumerate(partners) if one.drift]

    def update(self, partner: Any, heard: Any, meaning: Any) -> None:
        """Take in one exchange, or an array of them."""
        if self._learns:
            self._learn(partner, heard, meaning)
        before, self._exchanges = self._exchanges, self._exchanges + np.size(meaning)
        for place, drift in self._drifts:
            for pair in drift(before, self._exchanges, self._tables.shape[1]):
                for rows in (self._tables[place], self._evidence[place]):
                    rows[pair] = rows[pair[::-1]]

    def forget(self) -> None:
        """Go back to the first tables."""
        self._tables[:] = self._evidence[:] = self._first
        self._exchanges = 0

    def save(self) -> Floats:
        """The first tables and the evidence; for partners who drift, also the exchanges so far."""
        clock = [np.full(self._first.shape, self._exchanges)] if self._drifts else []
        return np.stack([self._first, self._evidence, *clock])

    def restore(self, saved: Floats) -> None:
        """Take up what `save` gave, unless it came from some other listener."""
        if saved.shape != self.save().shape or not np.allclose(saved[0], self._first, atol=0):
            return
        first, self._evidence[:], *clock = checks.numbers("The listener's memory", saved, low=0)
        self._exchanges = int(clock[0].max()) if clock else 0
        # Normalising a row that has learned nothing could change its last digits.
        untaught = (self._evidence == first).all(axis=-1, keepdims=True) | (not self._learns)
        self._tables[:] = np.where(untaught, self._evidence, normalise(self._evidence))

    def _learn(self, partner: Any, heard: Any, meaning: Any) -> None:
        _, size, width = self._tables.shape
        row, meaning = np.broadcast_arrays(partner * size + heard, meaning)
        rows, place = np.unique(row, return_inverse=True)
        cells = place.ravel() * width + meaning.ravel()
        counts = np.bincount(cells, minlength=len(rows) * width).reshape(-1, width).astype(float)
        owners, evidence = rows // size, self._evidence.reshape(-1, width)
        for owner in set(owners.tolist()):
            if rule := self._partners[owner].learn:
                own = owners == owner
                evidence[rows[own]] = rule(evidence[rows[own]], counts[own])
        self._tables.reshape(-1, width)[rows] = normalise(evidence[rows])

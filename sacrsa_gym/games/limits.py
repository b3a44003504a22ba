"""How large a game may be."""

MAX_CELLS = 50_000_000
MAX_LABELS = 1_000_000


def check_size(n_utterances: int, n_meanings: int, name: str = "The game") -> None:
    """Refuse a game past the limits. Call this before its table is allocated."""
    if n_utterances * n_meanings > MAX_CELLS or max(n_utterances, n_meanings) > MAX_LABELS:
        raise ValueError(
            f"{name} is too large: it reaches {n_utterances:,} × {n_meanings:,}, and the limit is "
            f"{MAX_CELLS:,} cells and {MAX_LABELS:,} on a side. Use fewer utterances or meanings."
        )

"""The one rule for where a run of frames ends."""

MAX_GAP_S = 0.5


def continues(last_stamp: float | None, stamp: float | None) -> bool:
    """In seconds. Pairs without stamps count as consecutive."""
    return last_stamp is None or stamp is None or 0 <= stamp - last_stamp <= MAX_GAP_S

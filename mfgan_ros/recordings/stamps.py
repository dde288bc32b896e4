"""Stamps that are written as text, in any unit from seconds to nanoseconds."""

import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

import numpy as np

from mfgan_ros.errors import MfganError

UNITS_NS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
NAMED_UNIT = re.compile(r"(?:[\[(]|time_|stamp_|\bt_)(s|ms|us|ns)(?:ec)?(?![a-z])")
DATES_NS = 3e17, 4.2e18  # 1979 to 2103, which includes GPS time
HOUR_NS = 3600e9


def stamps_to_ns(path: Path, stamps: Sequence[str], header: str = "") -> list[int]:
    """Exact, where a float would round a Unix time to a quarter of a microsecond."""
    unit_ns = time_unit_ns(path, stamps, header)
    return [round(Decimal(stamp) * unit_ns) for stamp in stamps]


def time_unit_ns(path: Path, stamps: Sequence[str], header: str = "") -> int:
    """A date shows its unit by its size. Else the header names it, or the rate gives it away."""
    values = np.unique(np.array(stamps, float))
    size, step = np.abs(values).max(), np.median(np.diff(values)) if len(values) > 1 else 0
    for unit in UNITS_NS.values():  # before the header, which often outlives a conversion
        if DATES_NS[0] < np.median(values) * unit < DATES_NS[1] and step * unit < HOUR_NS:
            break
    else:
        named = NAMED_UNIT.search(header.lower().replace("\N{GREEK SMALL LETTER MU}", "u"))
        if not named and 10 <= step < 2000:
            raise MfganError(
                f"{path}: its stamps lie {step:g} apart, which may be seconds or milliseconds; "
                "call them t[s] or t[ms] in a first line"
            )
        unit = UNITS_NS[named[1] if named else "s" if step < 10 else "us" if step < 9e5 else "ns"]
    if size * unit >= 2**63 or step * unit > 24 * HOUR_NS:
        raise MfganError(f"{path}: stamps up to {size:g} fit no unit from seconds to nanoseconds")
    return unit


def ns_to_seconds(stamp_ns: int) -> str:
    return f"{Decimal(stamp_ns) / 10**9:.9f}"

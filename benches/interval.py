"""Confidence intervals of ratios."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

# Student's t for 95% on both sides, by degrees of freedom. In between, the wider one serves.
_T = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776, 5: 2.571, 6: 2.447, 7: 2.365, 9: 2.262, 11: 2.201}
_T |= {15: 2.131, 20: 2.086, 30: 2.042, 60: 2.0}


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:+.1%} ({self.low:+.1%} to {self.high:+.1%})"


def change(ratios: Sequence[float]) -> Interval:
    """How far the geometric mean of two or more independent ratios is above 1, at 95%."""
    logs = [math.log(ratio) for ratio in ratios]
    t = _T[max(freedom for freedom in _T if freedom < len(logs))]
    mean, margin = statistics.fmean(logs), t * statistics.stdev(logs) / math.sqrt(len(logs))
    return Interval(math.expm1(mean), math.expm1(mean - margin), math.expm1(mean + margin))

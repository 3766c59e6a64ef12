"""The figures of a comparison, as a table and as JSON."""

from __future__ import annotations

import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .rows import Failover, Row


@dataclass
class Samples:
    """One row on one side: a figure for each repeat, and the details behind it."""

    figures: list[float] = field(default_factory=list)
    details: list[dict[str, Any]] = field(default_factory=list)

    def median(self) -> float:
        return statistics.median(self.figures)


@dataclass(frozen=True)
class Findings:
    """What a study found, in Markdown and for the JSON file."""

    text: str
    data: Any


def say(text: str) -> None:
    """Tells of progress."""
    print(text, file=sys.stderr, flush=True)


def markdown(lines: Sequence[Sequence[str]]) -> str:
    """A table, whose first line is its heading."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    ruled = [lines[0], ["-" * width for width in widths], *lines[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in ruled)


def show(row: Row, figure: float) -> str:
    if row.unit == "/s":
        return f"{figure:,.0f}/s"
    return f"{figure:,.{1 if figure < 100 else 0}f} {row.unit}"


class Results:
    def __init__(self, rows: Sequence[Row], sides: Sequence[str]) -> None:
        self._sides = sides
        self._rows = {row: {side: Samples() for side in sides} for row in rows}

    def add(self, side: str, row: Row, figure: float, details: dict[str, Any]) -> None:
        self._rows[row][side].figures.append(figure)
        self._rows[row][side].details.append(details)

    def ratio(self, row: Row) -> float | None:
        """How many times better Zoolet's median is, if both sides have one."""
        ours, theirs = (self._rows[row].get(side) for side in ("Zoolet", "ZooKeeper"))
        if not (ours and ours.figures and theirs and theirs.figures):
            return None
        ratio = ours.median() / theirs.median()
        return ratio if row.unit == "/s" else 1 / ratio

    def table(self) -> str:
        """In Markdown. Each cell has the median, then the least and the greatest."""
        lines = [["Workload", *self._sides, "Ratio"]]
        for row, sides in self._rows.items():
            ratio = self.ratio(row)
            cells = [_cell(row, samples) for samples in sides.values()]
            lines.append([row.title, *cells, "" if ratio is None else f"{ratio:.1f}x"])
        if len(self._sides) == 1:
            lines = [line[:-1] for line in lines]
        return markdown(lines)

    def as_json(self) -> dict[str, Any]:
        return {
            row.name: {
                "title": row.title,
                "unit": row.unit,
                "ratio": self.ratio(row),
                **{
                    side: {"median": samples.median(), **vars(samples)}
                    for side, samples in sides.items()
                    if samples.figures
                },
            }
            for row, sides in self._rows.items()
        }


def _cell(row: Row, samples: Samples) -> str:
    if not samples.figures:
        return "not measured"
    median = samples.median()
    text = show(row, median)
    if len(samples.figures) > 1:
        least, greatest = min(samples.figures) / median - 1, max(samples.figures) / median - 1
        text += f" ({least:+.0%} to {greatest:+.0%})"
    if isinstance(row, Failover):
        errors = sum(details["errors"] for details in samples.details)
        text += f", errors: {errors} in {len(samples.figures)}"
    return text

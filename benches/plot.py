"""The cost of digests, as a picture."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from .digests import ALL_WRITES, HASHES, LOADS, SETTINGS, Cost, Costs, Mix
from .interval import Interval

# Told apart by the colour-blind too.
_COLOURS = dict(zip(HASHES, ("#0072b2", "#e69f00", "#cc79a7"), strict=True))


def _panel(axes: Axes, costs: Costs, mixes: Sequence[Mix], of: Callable[[Cost], Interval]) -> None:
    # The headline is the better measurement of its point.
    found = {(cost.setting, cost.mix): of(cost) for cost in [*costs.grid, costs.headline]}
    axes.axhline(0, color="black", linewidth=0.8)
    for index, setting in enumerate(SETTINGS):
        points = [found[setting, mix] for mix in mixes]
        places = [place + (index - 2.5) * 0.09 for place in range(len(mixes))]
        colour = _COLOURS[setting.hash]
        lows, highs = [point.low for point in points], [point.high for point in points]
        axes.vlines(places, lows, highs, color=colour, linewidth=1, alpha=0.6)
        face = colour if setting.mode == "realtime" else "white"
        values = [point.value for point in points]
        axes.plot(places, values, "o", color=colour, markerfacecolor=face, label=str(setting))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)


def draw(costs: Costs, path: Path) -> None:
    """The suffix of `path` chooses the format."""
    by_share = [mix for mix in LOADS if mix.size == ALL_WRITES.size]
    by_size = sorted((mix for mix in LOADS if mix.writes == 100), key=lambda mix: mix.size)
    columns = [
        (by_share, [f"{mix.writes}%" for mix in by_share], "Share of writes, at 1 KiB"),
        (by_size, [mix.size_text() for mix in by_size], "Size of values, at all writes"),
    ]
    rows = {"Throughput lost": Cost.throughput_lost, "Servers' CPU time added": Cost.cpu_added}
    figure = Figure(figsize=(9, 6), layout="constrained")
    figure.suptitle("The cost of digests against off: three servers, 900 clients, 95% intervals")
    for row, (label, of) in zip(figure.subplots(2, 2), rows.items(), strict=True):
        row[0].set_ylabel(label)
        for axes, (mixes, ticks, title) in zip(row, columns, strict=True):
            _panel(axes, costs, mixes, of)
            axes.set_xticks(range(len(ticks)), ticks)
            axes.set_xlabel(title)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=6, columnspacing=0.8)
    path.parent.mkdir(parents=True, exist_ok=True)
    # Text stays text, which keeps the file small.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "zoolet"}):
        figure.savefig(path, metadata={"Date": None})

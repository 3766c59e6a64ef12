"""The Python package, beside kazoo on Apache ZooKeeper, each with one server on disk.

Each side runs in a process of its own: see `driver.py`.
"""

from __future__ import annotations

import compileall
import json
import statistics
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from .. import footprint, load, rows
from ..ensemble import ROOT, Ensemble, EnsembleError, zookeeper, zoolet
from ..results import Findings, markdown, say

_SECONDS = 0.15
"""For each call on each side."""
_MAX_WARMUP_SECONDS = 10
_GIVE_UP_SECONDS = 120

_KAZOO = "kazoo, ZooKeeper"
_LOCAL, _LOCAL_ASYNC = "Embedded", "Embedded, asyncio"
_REMOTE, _REMOTE_ASYNC = "Remote", "Remote, asyncio"
_ON_ZOOKEEPER = "Remote, asyncio, ZooKeeper"
_START = "start to first write"

_HEADLINES = [
    ("Blocking get", "get, 100 B", _LOCAL, 500),
    ("Pipelined asyncio set", "pipelined set, 100 B", _LOCAL_ASYNC, 10),
    ("Callbacks delivered", "callback delivered, 100 B", _LOCAL, 10),
    ("A remote session's pipelined get", "pipelined get, 100 B", _REMOTE_ASYNC, 5),
    ("The same, from ZooKeeper", "pipelined get, 100 B", _ON_ZOOKEEPER, 5),
    ("A fixture's server ready", _START, _LOCAL, 30),
]

Times = dict[str, float]
"""Microseconds, by call."""


def _drive(*arguments: str | Path) -> Times:
    command: Sequence[str | Path] = [sys.executable, "-m", "benches.python.driver", *arguments]
    try:
        output = subprocess.check_output(command, cwd=ROOT, timeout=_GIVE_UP_SECONDS)
    except subprocess.SubprocessError as error:
        raise EnsembleError(error) from None
    times: Times = json.loads(output)
    return times


def _side(client: str, style: str, target: str | Path) -> Times:
    say(f"Python: {client}, {style}")
    return _drive(client, style, target, str(_SECONDS))


def _on_zookeeper(warmup: float) -> dict[str, Times]:
    starts = [ms for _, ms in footprint.measure(zookeeper(), [rows.START], 3, 0)]
    with Ensemble([zookeeper()]) as ensemble:
        if warmup:
            # Requests in bulk bring the JIT to its thresholds far sooner than one at a time.
            for arguments in ("mixed", "watch -c 30", "ephemeral", "multi"):
                load.generate(ensemble, f"{arguments} --size 100 -t {warmup / 4} --warmup 0")
        kazoo = _side("kazoo", "blocking", ensemble.addresses())
        ours = _side("remote", "asyncio", ensemble.addresses())
    return {_KAZOO: {**kazoo, _START: statistics.median(starts) * 1000}, _ON_ZOOKEEPER: ours}


def _on_zoolet() -> dict[str, Times]:
    sides = {}
    for local, remote, style in (
        (_LOCAL, _REMOTE, "blocking"),
        (_LOCAL_ASYNC, _REMOTE_ASYNC, "asyncio"),
    ):
        # Never entered: only its directory is wanted.
        with closing(Ensemble([zoolet()])) as ensemble:
            sides[local] = _side("embedded", style, ensemble.members[0].data)
        with Ensemble([zoolet()]) as ensemble:
            sides[remote] = _side("remote", style, ensemble.addresses())
    # A new process each time, so that the time includes importing the package, as pip leaves it.
    compileall.compile_dir(ROOT / "python", quiet=1)
    starts = [_drive("fixture")["microseconds"] for _ in range(5)]
    sides[_LOCAL][_START] = statistics.median(starts)
    return sides


def _show(time: float | None) -> str:
    return "" if time is None else f"{time:,.{2 if time < 10 else 0}f}"


def study(only: str | None, warmup: float) -> Findings:
    sides = {} if only == "zoolet" else _on_zookeeper(min(warmup, _MAX_WARMUP_SECONDS))
    sides |= {} if only == "zookeeper" else _on_zoolet()
    calls = dict.fromkeys(call for times in reversed(sides.values()) for call in times)
    lines = [[call, *(_show(times.get(call)) for times in sides.values())] for call in calls]
    tables = [markdown([["Call, in µs", *sides], *lines])]
    if not only:
        headlines = [["Figure, in µs", _KAZOO, "Zoolet", "Ratio", "Goal"]]
        for title, call, side, goal in _HEADLINES:
            theirs, ours = sides[_KAZOO][call], sides[side][call]
            headlines.append(
                [title, *map(_show, (theirs, ours)), f"{theirs / ours:,.1f}x", f"{goal}x"]
            )
        tables.insert(0, markdown(headlines))
    return Findings("\n\n".join(tables), sides)

"""Calls to servers in the caller's own process, beside the same calls to ZooKeeper.

Each language has a driver, whose last arguments are `SECONDS SIZE,... CONFIG...`. It opens a server
for each zoo.cfg and a session on one that does not lead, and prints lines of
`CALL SIZE MICROSECONDS`.
"""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from itertools import product
from pathlib import Path

from .. import load
from ..ensemble import BUILD, ROOT, ZOOLET, Ensemble, EnsembleError, zookeeper, zoolet
from ..results import Findings, markdown, say

_SECONDS = 0.25
_MAX_WARMUP_SECONDS = 10
_GIVE_UP_SECONDS = 120
_SIZES = {100: "100 B", 100_000: "100 KB"}
_CALLS = {"get": "get", "set": "set", "pipelined": "pipelined set", "watch": "set to callback"}
_WIRE_LOADS = {
    "get": "get -c 1 -o 1",
    "set": "set -c 1 -o 1",
    "pipelined": "set -c 1 -o 100",
    "watch": "watch -c 1",
}

Command = Sequence[str | Path]
Times = dict[tuple[str, int], float]
"""Microseconds, by call and size."""

_RUST = ZOOLET.parent / "examples" / "embedded-bench"
_PYTHON = [sys.executable, "-m", "benches.embedded.driver"]
_DRIVERS: dict[str, Command] = {
    "Rust": [_RUST, "blocking"],
    "Rust, async": [_RUST, "async"],
    "C": [BUILD / "benches" / "embedded" / "driver"],
    "Python": [*_PYTHON, "zoolet"],
}


def _drive(driver: Command, targets: Command) -> Times:
    command = [*driver, str(_SECONDS), ",".join(map(str, _SIZES)), *targets]
    try:
        output = subprocess.check_output(command, cwd=ROOT, text=True, timeout=_GIVE_UP_SECONDS)
    except subprocess.SubprocessError as error:
        raise EnsembleError(error) from None
    lines = map(str.split, output.splitlines())
    return {(call, int(size)): float(time) for call, size, time in lines}


def _in_process(driver: Command, servers: int) -> Times:
    # Never entered: only its files are wanted.
    with closing(Ensemble([zoolet()] * servers)) as ensemble:
        for member in ensemble.members:
            member.amend({"dataDir": member.data})
        return _drive(driver, [member.config for member in ensemble.members])


def _on_zookeeper(servers: int, warmup: float) -> dict[str, Times]:
    with Ensemble([zookeeper()] * servers) as ensemble:
        address = ensemble.addresses().split(",")[0]
        if warmup:
            # Requests in bulk bring the JIT to its thresholds far sooner than one at a time.
            for arguments in ("mixed --size 100", "watch -c 30 --size 100"):
                load.generate(ensemble, f"{arguments} -t {warmup / 2} --warmup 0", address)
        times: Times = {}
        for size, (call, arguments) in product(_SIZES, _WIRE_LOADS.items()):
            arguments += f" --keys 1 --size {size} -t {_SECONDS}"
            if call == "pipelined":
                # Up to the last reply, as in the drivers: a short window may see none at all.
                report = load.generate(ensemble, arguments, address, bursts=2)
                times[call, size] = report["seconds"] * 1e6 / report["requests"]
            else:
                report = load.generate(ensemble, f"{arguments} --warmup {_SECONDS}", address)
                times[call, size] = report["latency_us"]["p50"]
        return {"ZooKeeper": times, "ZooKeeper, kazoo": _drive([*_PYTHON, "kazoo"], [address])}


def _show(time: float | None) -> str:
    return "" if time is None else f"{time:,.{2 if time < 10 else 0}f}"


def study(only: str | None, warmup: float) -> Findings:
    lines, data = [], []
    for servers in (1, 3):
        say(f"Embedded calls, servers: {servers}")
        sides: dict[str, Times] = {}
        if only != "zookeeper":
            sides |= {name: _in_process(driver, servers) for name, driver in _DRIVERS.items()}
        if only != "zoolet":
            sides |= _on_zookeeper(servers, min(warmup, _MAX_WARMUP_SECONDS))
        for call, size in product(_CALLS, _SIZES):
            times = {side: each.get((call, size)) for side, each in sides.items()}
            data.append({"servers": servers, "call": call, "size": size, "microseconds": times})
            title = f"{_CALLS[call]}, {_SIZES[size]}"
            lines.append([str(servers), title, *map(_show, times.values())])
    return Findings(markdown([["Servers", "Call, in µs", *sides], *lines]), data)

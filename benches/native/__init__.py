"""Every operation from C and C++, beside ZooKeeper's own C client and beside the Rust call.

Each driver takes `SECONDS TARGET...`: a zoo.cfg for each server that it is to open, or ZooKeeper's
address. It uses a server that does not lead, and prints lines of `CALL SIZE MICROSECONDS`.
"""

from __future__ import annotations

import subprocess
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from .. import load
from ..ensemble import BUILD, ROOT, Ensemble, EnsembleError, zookeeper, zoolet
from ..results import Findings, markdown, say

_SECONDS = 0.15
_MAX_WARMUP_SECONDS = 10
_GIVE_UP_SECONDS = 120
_PROGRAMS = BUILD / "benches" / "native"
_DRIVERS = {
    "Rust": ROOT / "target" / "library" / "examples" / "native-bench",
    "C": _PROGRAMS / "zoolet",
    "C++": _PROGRAMS / "zoolet-cpp",
}
_THEIRS = "libzookeeper_mt"
_BYTES = {100: ", 100 B", 100_000: ", 100 KB"}
_ZNODES = {10: " of 10", 1000: " of 1,000"}
_ONCE = {100: ""}
_CALLS = {
    "get": ("get", _BYTES),
    "get-shared": ("get_shared", _BYTES),
    "get-100": ("get, 100 outstanding", _BYTES),
    "exists": ("exists", _ONCE),
    "get-acl": ("get_acl", _ONCE),
    "children": ("children", _ZNODES),
    "count": ("count_descendants", _ZNODES),
    "walk": ("walk", _ZNODES),
    "ephemerals": ("ephemerals", _ZNODES),
    "multi-read": ("multi_read of 5", _BYTES),
    "sync": ("sync", _ONCE),
    "set": ("set", _BYTES),
    "set-100": ("set, 100 outstanding", _BYTES),
    "set-1000": ("set, 1,000 outstanding", {100: _BYTES[100]}),
    "create": ("create and delete", _BYTES),
    "multi": ("multi of 5 sets", _BYTES),
    "update": ("update", _BYTES),
    "set-acl": ("set_acl", _ONCE),
    "one-shot": ("one-shot watch, set and callback", _BYTES),
    "feed": ("set and a feed's callback", _BYTES),
    "lock": ("lock and release", _ONCE),
    "counter": ("add to a counter", _ONCE),
    "session": ("open and close a session", _ONCE),
}

Times = dict[tuple[str, int], float]
"""Microseconds, by call and size."""


def _drive(driver: Path, targets: Sequence[str | Path], seconds: float = _SECONDS) -> Times:
    command = [driver, str(seconds), *targets]
    try:
        output = subprocess.check_output(command, text=True, timeout=_GIVE_UP_SECONDS)
    except subprocess.SubprocessError as error:
        raise EnsembleError(error) from None
    lines = map(str.split, output.splitlines())
    return {(call, int(size)): float(time) for call, size, time in lines}


def _in_process(driver: Path, servers: int) -> Times:
    # Never entered: only its files are wanted.
    with closing(Ensemble([zoolet()] * servers)) as ensemble:
        for member in ensemble.members:
            member.amend({"dataDir": member.data})
        return _drive(driver, [member.config for member in ensemble.members])


def _on_zookeeper(servers: int, warmup: float) -> Times:
    with Ensemble([zookeeper()] * servers) as ensemble:
        address = ensemble.addresses().split(",")[0]
        if warmup:
            # Requests in bulk bring the JIT to its thresholds far sooner than one at a time.
            load.generate(ensemble, f"mixed --size 100 -t {warmup} --warmup 0", address)
            _drive(_PROGRAMS / "zookeeper", [address])
        return _drive(_PROGRAMS / "zookeeper", [address])


def _cells(times: dict[str, float | None]) -> list[str]:
    rust, ours, theirs = (times.get(side) for side in ("Rust", "C", _THEIRS))
    return [
        *("" if t is None else f"{t:,.{3 if t < 10 else 0}f}" for t in times.values()),
        f"{theirs / ours:,.1f}x" if ours and theirs else "",
        f"{(ours - rust) * 1000:+,.0f} ns" if ours and rust else "",
    ]


def study(only: str | None, warmup: float) -> Findings:
    lines, data = [], []
    for servers in (1, 3):
        say(f"C and C++, servers: {servers}")
        sides: dict[str, Times] = {}
        if only != "zookeeper":
            sides |= {name: _in_process(driver, servers) for name, driver in _DRIVERS.items()}
        if only != "zoolet":
            sides[_THEIRS] = _on_zookeeper(servers, min(warmup, _MAX_WARMUP_SECONDS))
        for call, (title, sizes) in _CALLS.items():
            for size, suffix in sizes.items():
                times = {side: each.get((call, size)) for side, each in sides.items()}
                data.append({"servers": servers, "call": call, "size": size, "microseconds": times})
                lines.append([str(servers), title + suffix, *_cells(times)])
    heading = ["Servers", "Call, in µs", *sides, "Ratio for C", "C over Rust"]
    return Findings(markdown([heading, *lines]), data)

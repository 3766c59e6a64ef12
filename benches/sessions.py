"""Every operation of the Rust interface: local, remote to Zoolet, and remote to ZooKeeper.

`sessions.rs` makes the calls. On ZooKeeper, Curator's lock is timed too.
"""

from __future__ import annotations

import subprocess
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from . import load
from .ensemble import BUILD, ZOOLET, Ensemble, EnsembleError, zookeeper, zoolet
from .results import Findings, markdown, say

_SECONDS = 0.3
_CURATOR_SECONDS = 5
_MAX_WARMUP_SECONDS = 15
_GIVE_UP_SECONDS = 300
_DRIVER = ZOOLET.parent / "examples" / "sessions-bench"
_CURATOR = ["java", "-cp", f"{BUILD}/benches/java/*", "io.zoolet.bench.CuratorLock"]

Times = dict[str, float]
"""Microseconds, by call."""


def _output(command: Sequence[str | Path]) -> str:
    try:
        return subprocess.check_output(command, text=True, timeout=_GIVE_UP_SECONDS)
    except subprocess.SubprocessError as error:
        raise EnsembleError(error) from None


def _drive(*arguments: str | Path) -> Times:
    lines = _output([_DRIVER, str(_SECONDS), *arguments]).splitlines()
    return {call: float(time) for call, time in (line.split("\t") for line in lines)}


def _local(servers: int) -> Times:
    # Never entered: only its files are wanted.
    with closing(Ensemble([zoolet()] * servers)) as ensemble:
        for member in ensemble.members:
            member.amend({"dataDir": member.data})
        return _drive("local", *(member.config for member in ensemble.members))


def _follower(ensemble: Ensemble) -> str:
    return ensemble.addresses().split(",")[0]


def _on_zookeeper(warmup: float) -> Times:
    with Ensemble(zookeeper()) as ensemble:
        address = _follower(ensemble)
        if warmup:
            # Requests in bulk bring the JIT to its thresholds far sooner than one at a time.
            for arguments in ("mixed", "ephemeral", "watch -c 30"):
                options = f"{arguments} --size 100 -t {warmup / 3} --warmup 0"
                load.generate(ensemble, options, address)
        curator = _output([*_CURATOR, "handover", address, "/curator", str(_CURATOR_SECONDS)])
        return _drive("remote", address) | {"lock hand-over, by Curator": float(curator)}


def _show(time: float | None) -> str:
    return "" if time is None else f"{time:,.{3 if time < 1 else 1 if time < 100 else 0}f}"


def study(only: str | None, warmup: float) -> Findings:
    say("The Rust interface")
    sides: dict[str, Times] = {}
    if only != "zookeeper":
        sides |= {"Local, lone": _local(1), "Local, of three": _local(3)}
        with Ensemble(zoolet()) as ensemble:
            sides["Remote"] = _drive("remote", _follower(ensemble))
    if only != "zoolet":
        sides["To ZooKeeper"] = _on_zookeeper(min(warmup, _MAX_WARMUP_SECONDS))
    calls = dict.fromkeys(call for times in sides.values() for call in times)
    lines = [[call, *(_show(times.get(call)) for times in sides.values())] for call in calls]
    return Findings(markdown([["Rust call, in µs", *sides], *lines]), sides)

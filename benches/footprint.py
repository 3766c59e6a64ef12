"""Memory, idle CPU time, and the time to start."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing

from . import load, usage
from .ensemble import Ensemble, EnsembleError, Member, Program, zookeeper
from .rows import IDLE_CPU, IDLE_MEMORY, MEMORY, RESTART, START, Row
from .writer import Writer

_ZNODES = 1_000_000
_SETTLE_SECONDS = 3
_RETRY_SECONDS = 0.001
# A starting ZooKeeper may accept a connection and then neither answer nor close it.
_HANDSHAKE_SECONDS = 0.05
_GIVE_UP_SECONDS = 120

Figures = Iterator[tuple[Row, float]]


def measure(program: Program, wanted: Collection[object], repeats: int, seconds: float) -> Figures:
    lean = capped = program
    if program.name == "ZooKeeper":
        # The heap that makes it fastest would only inflate these rows.
        lean, capped = zookeeper(["-XX:+UseG1GC"]), zookeeper(["-Xmx700m", "-XX:+UseSerialGC"])
    experiments: list[tuple[list[Row], Callable[[], Figures]]] = [
        ([MEMORY, RESTART], lambda: _filled(capped, lean)),
        ([START, IDLE_MEMORY], lambda: _empty(lean)),
        ([IDLE_CPU], lambda: _idle(lean, seconds)),
    ]
    for rows, experiment in experiments * repeats:
        if any(row in wanted for row in rows):
            yield from ((row, figure) for row, figure in experiment() if row in wanted)


def start_until(member: Member, write: Callable[[], object]) -> float:
    """Milliseconds from starting the process until `write` succeeds."""
    start = time.monotonic()
    member.start()
    while time.monotonic() < start + _GIVE_UP_SECONDS:
        try:
            write()
            return (time.monotonic() - start) * 1000
        except OSError:
            # Eager attempts would slow a long start down.
            time.sleep(max(_RETRY_SECONDS, (time.monotonic() - start) / 100))
    raise EnsembleError(f"no write succeeded in {_GIVE_UP_SECONDS} s\n{member.describe()}")


def _filled(first: Program, second: Program) -> Figures:
    with Ensemble([first]) as ensemble:
        (member,) = ensemble.members
        load.generate(ensemble, f"fill --keys {_ZNODES} --size 100")
        time.sleep(_SETTLE_SECONDS)
        yield MEMORY, usage.resident_megabytes(member)
        with closing(Writer(member)) as writer:

            def write() -> None:
                writer.connect(member, _HANDSHAKE_SECONDS)
                writer.write()

            member.kill()
            member.program = second
            elapsed = start_until(member, write)
        if member.statistic("Node count") < _ZNODES:
            raise EnsembleError(f"{second.name} lost znodes in its restart")
        yield RESTART, elapsed


def _empty(program: Program) -> Figures:
    with closing(Ensemble([program])) as ensemble:
        (member,) = ensemble.members
        yield START, start_until(member, lambda: Writer(member, _HANDSHAKE_SECONDS).close())
        time.sleep(_SETTLE_SECONDS)
        yield IDLE_MEMORY, usage.resident_megabytes(member)


def _idle(program: Program, seconds: float) -> Figures:
    with Ensemble(program) as ensemble:
        time.sleep(_SETTLE_SECONDS)
        before = usage.cpu_seconds(ensemble)
        time.sleep(seconds)
        yield IDLE_CPU, (usage.cpu_seconds(ensemble) - before) * 1000 / seconds

"""How long a client on a follower goes without a write when the leader fails."""

from __future__ import annotations

import signal
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from .ensemble import Ensemble, EnsembleError, Member, Program
from .writer import WriteError, Writer

_WRITES_BEFORE = 1000
# Without a pause, the attempts would take a core from the election.
_RETRY_SECONDS = 0.002
_GIVE_UP_SECONDS = 60


@dataclass(frozen=True)
class Outage:
    seconds: float
    errors: int
    """Writes that failed or lost their connection. Refused reconnections are not counted."""


def outages(program: Program, blow: signal.Signals, repeats: int) -> Iterator[Outage]:
    """Deals `blow` to one leader after another of a fresh ensemble, restarting each."""
    with Ensemble(program) as ensemble, closing(Writer(ensemble.followers()[0])) as writer:
        for _ in range(repeats):
            leader, follower = ensemble.leader(), ensemble.followers()[0]
            writer.connect(follower)
            epoch = max(writer.write() for _ in range(_WRITES_BEFORE)) >> 32
            start = time.monotonic()
            leader.send_signal(blow)
            errors = _write_after(epoch, writer, follower)
            yield Outage(time.monotonic() - start, errors)
            leader.kill()
            leader.start()


def _write_after(epoch: int, writer: Writer, member: Member) -> int:
    """Returns the number of errors. A write in `epoch` only slipped in ahead of the signal."""
    deadline = time.monotonic() + _GIVE_UP_SECONDS
    errors, connected = 0, True
    while time.monotonic() < deadline:
        try:
            if not connected:
                writer.connect(member)
                connected = True
            if writer.write() >> 32 > epoch:
                return errors
        except (OSError, WriteError) as error:
            errors += connected
            connected = isinstance(error, WriteError)
            time.sleep(_RETRY_SECONDS)
    raise EnsembleError(f"no write succeeded under a new leader in {_GIVE_UP_SECONDS} s")

"""From a killed ZooKeeper's directory to a write: by ZooKeeper, or by an import and Zoolet."""

from __future__ import annotations

import copy
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from . import load
from .ensemble import ZOOLET, Ensemble, EnsembleError, Program, zookeeper
from .footprint import start_until
from .writer import Writer

_ZNODES = 1_000_000
# A starting ZooKeeper may accept a connection and then neither answer nor close it.
_HANDSHAKE_SECONDS = 0.05


def measure(
    program: Program, repeats: int, znodes: int = _ZNODES
) -> Iterator[tuple[float, dict[str, float]]]:
    """Milliseconds for each repeat, and for Zoolet how many of them the import took."""
    # ZooKeeper's default, which leaves most znodes in a snapshot and the rest in the log.
    with Ensemble([zookeeper()], {"snapCount": 100_000}) as old:
        (source,) = old.members
        load.generate(old, f"fill --keys {znodes} --size 100")
        with closing(Writer(source)) as writer:
            source.kill()
            for _ in range(repeats):
                # Each repeat resumes the session as it was at the kill.
                with closing(copy.copy(writer)) as resuming:
                    yield _move(program, source.data, resuming, znodes)


def _move(
    program: Program, source: Path, writer: Writer, znodes: int
) -> tuple[float, dict[str, float]]:
    with closing(Ensemble([program])) as new:
        (member,) = new.members
        details = {}
        if program.name == "ZooKeeper":
            shutil.copytree(source / "version-2", member.data / "version-2")
        else:
            start = time.monotonic()
            command: list[str | Path] = [ZOOLET, "import", source, member.data]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            details["import_ms"] = (time.monotonic() - start) * 1000
            if done.returncode != 0:
                raise EnsembleError(f"zoolet import failed\n{done.stderr}")

        def write() -> None:
            writer.connect(member, _HANDSHAKE_SECONDS)
            writer.write()

        elapsed = start_until(member, write)
        if member.statistic("Node count") < znodes:
            raise EnsembleError(f"{program.name} lost znodes in the move")
        return sum(details.values()) + elapsed, details

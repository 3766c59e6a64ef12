"""What a setData costs on disk beyond its path and value."""

from __future__ import annotations

import time
from contextlib import closing
from pathlib import Path

from .ensemble import Ensemble, Program
from .writer import PATH, VALUE_SIZE, Writer

_WRITES = 5000
# Lets the leader write whatever it writes lazily, so that this is counted too.
_SETTLE_SECONDS = 1


def bytes_per_write(program: Program) -> float:
    """The growth of a fresh leader's files, too little for a snapshot, under one writer."""
    with Ensemble(program) as ensemble:
        leader = ensemble.leader()
        with closing(Writer(leader)) as writer:
            before = _bytes_used(leader.data)
            for _ in range(_WRITES):
                writer.write()
            return (_bytes_used(leader.data) - before) / _WRITES - len(PATH) - VALUE_SIZE


def _bytes_used(directory: Path) -> int:
    """Each file counts up to its last non-zero byte, since logs are preallocated with zeros."""
    time.sleep(_SETTLE_SECONDS)
    files = (path for path in directory.rglob("*") if path.is_file())
    return sum(len(path.read_bytes().rstrip(b"\0")) for path in files)

"""What servers take of the machine. Linux only."""

from __future__ import annotations

import ctypes
import time
from pathlib import Path

from .ensemble import Ensemble, EnsembleError, Member


def _pid(member: Member) -> int:
    if member.process is None or member.process.poll() is not None:
        raise EnsembleError(member.describe())
    return member.process.pid


def cpu_seconds(ensemble: Ensemble) -> float:
    """User and system time of all the servers: that of /proc/PID/stat, but not cut to 10 ms."""
    total, clock = 0.0, ctypes.c_int()
    for member in ensemble.members:
        if ctypes.CDLL(None).clock_getcpuclockid(_pid(member), ctypes.byref(clock)):
            raise EnsembleError(f"cannot read the CPU time of server {member.id}")
        total += time.clock_gettime(clock.value)
    return total


def resident_megabytes(member: Member) -> float:
    status = Path(f"/proc/{_pid(member)}/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) * 1024 / 1e6

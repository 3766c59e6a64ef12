"""Runs `zoolet bench` against an ensemble."""

from __future__ import annotations

import json
import subprocess
from typing import Any

from .ensemble import ZOOLET, Ensemble, EnsembleError
from .rows import Load

# Fills the pipelines before each measurement.
_LEAD_IN_SECONDS = 1


def command(servers: str, arguments: str) -> list[str]:
    return [str(ZOOLET), "bench", *arguments.split(), "--json", "--servers", servers]


def generate(
    ensemble: Ensemble, arguments: str, servers: str | None = None, bursts: int = 0
) -> dict[str, Any]:
    """The load generator's last report. A run with one connection has it on a follower."""
    words = command(servers or ensemble.addresses(), arguments)
    words += ["--bursts"] if bursts else []
    done = subprocess.run(words, input=b"\n" * bursts, stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        raise EnsembleError(f"zoolet bench {arguments} failed\n{ensemble.describe()}")
    report: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return report


def run(ensemble: Ensemble, row: Load, seconds: float) -> dict[str, Any]:
    return generate(ensemble, f"{row.arguments} --seconds {seconds} --warmup {_LEAD_IN_SECONDS}")


def figure(row: Load, report: dict[str, Any]) -> float:
    if row.unit == "/s":
        return float(report["per_second"])
    return float(report["latency_us"]["p50"]) / (1000 if row.unit == "ms" else 1)

"""Runs `zoolet bench` against an ensemble."""

from __future__ import annotations

import json
import subprocess
from typing import Any

from .ensemble import ZOOLET, Ensemble, EnsembleError
from .rows import Load

# Fills the pipelines before each measurement.
_LEAD_IN_SECONDS = 1


def run(ensemble: Ensemble, row: Load, seconds: float) -> dict[str, Any]:
    """The load generator's report. A run with one connection has it on a follower."""
    command = [str(ZOOLET), "bench", *row.arguments.split(), "--json"]
    command += ["--servers", ensemble.addresses(), "--seconds", str(seconds)]
    command += ["--warmup", str(_LEAD_IN_SECONDS)]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        raise EnsembleError(f"the row {row.name} failed\n{ensemble.describe()}")
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def figure(row: Load, report: dict[str, Any]) -> float:
    if row.unit == "/s":
        return float(report["per_second"])
    return float(report["latency_us"]["p50"]) / (1000 if row.unit == "ms" else 1)

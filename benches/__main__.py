"""Measures three-server ensembles of Apache ZooKeeper and of Zoolet in turn, on loopback."""

from __future__ import annotations

import argparse
import json
import math
import os
import platform
import resource
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from . import (
    digests,
    failover,
    footprint,
    jmh,
    journal,
    load,
    migration,
    native,
    python,
    rows,
    sessions,
    steady,
)
from .ensemble import BUILD, Ensemble, EnsembleError, Program, exit_on_signals, zookeeper, zoolet
from .results import Findings, Results, say, show
from .rows import Failover, Load, Row, Study

_OPEN_FILES = 4096

Measurement = tuple[Row, float, dict[str, Any]]


def _at_least(least: float, kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= kind(text) < math.inf:
            raise argparse.ArgumentTypeError(f"must be at least {least}, and finite")
        return kind(text)

    return number


def _rows(text: str) -> list[Row | Study]:
    known = {row.name: row for row in rows.ALL}
    try:
        return [known[name] for name in dict.fromkeys(text.split(","))]
    except KeyError as unknown:
        raise argparse.ArgumentTypeError(f"{unknown} is not one of {', '.join(known)}") from None


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python3 -m benches",
        description=__doc__,
        epilog="rows:\n"
        + "".join(f"  {row.name:17}{row.title}\n" for row in rows.ALL)
        + '\nexample:\n  make bench ARGS="--rows set,get --only zoolet --seconds 20 --repeats 1"',
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--rows", type=_rows, default=rows.DEFAULT, help="names, separated by commas")
    add("--only", choices=["zoolet", "zookeeper"], help="measure one side")
    add("--seconds", type=_at_least(0.1, float), default=5, help="of each run (default: 5)")
    add("--repeats", type=_at_least(1, int), default=3, help="of each load row (default: 3)")
    add("--failovers", type=_at_least(1, int), default=5, help="of each kind (default: 5)")
    add("--warmup", type=_at_least(0, float), default=30, help="ZooKeeper's seconds (default: 30)")
    add("--burst", type=_at_least(0.05, float), default=0.7, help="seconds (default: 0.7)")
    add("--rounds", type=_at_least(2, int), default=4, help="of each digest load (default: 4)")
    add("--batches", type=_at_least(2, int), default=8, help="of the headline (default: 8)")
    add("--plot", type=Path, help="where to copy the digests' plot, such as docs/digest-cost.svg")
    add("--steady", type=_at_least(0.1, float), default=600, help="its seconds (default: 600)")
    add("--output", type=Path, default=BUILD / "bench.json", help="(default: build/bench.json)")
    options = parser.parse_args()
    if options.plot and rows.DIGESTS not in options.rows:
        parser.error("--plot needs the row digests")
    return options


def _measure_loads(program: Program, options: argparse.Namespace) -> Iterator[Measurement]:
    loads = [row for row in options.rows if isinstance(row, Load)]
    if not loads:
        return
    with Ensemble(program) as ensemble:
        leader = ensemble.leader()
        processes = [member.process.pid for member in ensemble.members if member.process]
        say(f"{program.name}: processes {processes}; server {leader.id} leads")
        if program.name == "ZooKeeper" and options.warmup:
            say(f"{program.name}: warming up for {options.warmup:g} s")
            for row in loads:
                load.run(ensemble, row, max(1, options.warmup / len(loads)))
        # Repeats are far apart, so that a passing disturbance spoils only one of each row's.
        for row in loads * options.repeats:
            report = load.run(ensemble, row, options.seconds)
            yield row, load.figure(row, report), report


def _measure(program: Program, options: argparse.Namespace) -> Iterator[Measurement]:
    yield from _measure_loads(program, options)
    for row in options.rows:
        if isinstance(row, Failover):
            for outage in failover.outages(program, row.blow, options.failovers):
                yield row, outage.seconds * 1000, {"errors": outage.errors}
        elif row is rows.JOURNAL:
            yield row, journal.bytes_per_write(program), {}
        elif row is rows.IMPORT:
            for figure, details in migration.measure(program, options.repeats):
                yield row, figure, details
    for row, figure in footprint.measure(program, options.rows, options.repeats, options.seconds):
        yield row, figure, {}


def _studies(options: argparse.Namespace) -> Iterator[tuple[Study, Findings]]:
    if rows.RUST in options.rows:
        yield rows.RUST, sessions.study(options.only, options.warmup)
    if rows.NATIVE in options.rows:
        yield rows.NATIVE, native.study(options.only, options.warmup)
    if rows.PYTHON in options.rows:
        yield rows.PYTHON, python.study(options.only, options.warmup)
    if rows.JAVA in options.rows:
        yield rows.JAVA, jmh.study(options.only, options.warmup)
    if options.only == "zookeeper":
        return
    if rows.DIGESTS in options.rows:
        costs = digests.measure(options.burst, options.rounds, options.batches, digests.LOADS)
        yield rows.DIGESTS, digests.findings(costs)
        # Imported late: a large process is slow to fork, which the start-up rows would count.
        from . import plot

        for path in filter(None, [options.output.with_suffix(".svg"), options.plot]):
            plot.draw(costs, path)
            say(f"Plotted in {path}")
    elif rows.HEADLINE in options.rows:
        costs = digests.measure(options.burst, options.rounds, options.batches, [])
        yield rows.HEADLINE, digests.findings(costs)
    if rows.STEADY in options.rows:
        yield rows.STEADY, steady.study(options.steady)


def _allow_many_connections() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _save(results: Results, studies: dict[Study, Findings], options: argparse.Namespace) -> None:
    document = {
        "time": time.strftime("%Y-%m-%dT%H:%M:%S%z"),
        "platform": platform.platform(),
        "cores": os.cpu_count(),
        "seconds": options.seconds,
        "warmup": options.warmup,
        "rows": results.as_json(),
        **{study.name: findings.data for study, findings in studies.items()},
    }
    options.output.parent.mkdir(parents=True, exist_ok=True)
    options.output.write_text(json.dumps(document, indent=2) + "\n")
    say(f"Saved in {options.output}")


def main() -> int:
    options = _parse_options()
    exit_on_signals()
    _allow_many_connections()
    programs = [p for p in (zookeeper(), zoolet()) if options.only in (None, p.name.lower())]
    compared = [row for row in options.rows if isinstance(row, Row)]
    results = Results(compared, [program.name for program in programs])
    studies: dict[Study, Findings] = {}
    status = 0
    try:
        for program in programs:
            for row, figure, details in _measure(program, options):
                results.add(program.name, row, figure, details)
                say(f"{program.name}: {row.title}: {show(row, figure)}")
        for study, findings in _studies(options):
            studies[study] = findings
    except (EnsembleError, OSError) as error:
        say(f"error: {error}")
        status = 1
    except KeyboardInterrupt:
        status = 130
    # Even a run that was cut short shows what it measured.
    tables = [results.table()] if compared else []
    print(*tables, *(findings.text for findings in studies.values()), sep="\n\n", flush=True)
    _save(results, studies, options)
    return status


if __name__ == "__main__":
    sys.exit(main())

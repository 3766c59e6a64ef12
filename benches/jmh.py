"""Zoolet's jar beside the official Java client on ZooKeeper, by the JMH benchmarks in java/."""

from __future__ import annotations

import json
import statistics
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from . import load
from .ensemble import BUILD, Ensemble, EnsembleError, zookeeper, zoolet
from .results import Findings, markdown, say

_CLASSES = {"zoolet": "OnZoolet", "zookeeper": "OnZooKeeper"}
_JVM = ["-Xms1g", "-Xmx1g", "-XX:+UseParallelGC", "--enable-native-access=ALL-UNNAMED"]
_MAX_WARMUP_SECONDS = 6
_GIVE_UP_SECONDS = 300

# The headlines have a JVM each.
_HEADLINES = "-bm avgt -f 1 -wi 2 -w 1s -i 3 -r 500ms -p size=small -p inFlight=100,1000"
# The others share one, so that the client's code is compiled after the first few.
_OTHERS = "-bm avgt -f 0 -wi 1 -w 250ms -i 3 -r 150ms"
_STARTS = {"in a new JVM": "-f 5 -wi 0 -i 1", "again in the same JVM": "-f 1 -wi 5 -i 15"}

Times = dict[str, float]
"""Median microseconds, by benchmark and parameters."""


def _run(benchmarks: str, options: str, targets: str = "") -> Times:
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
        results = Path(scratch) / "results.json"
        command = [
            *["java", *_JVM, f"-Dtargets={targets}", f"-Djava.io.tmpdir={scratch}"],
            *["-cp", f"{BUILD}/benches/java/*", "org.openjdk.jmh.Main", benchmarks],
            *[*options.split(), "-tu", "us", "-foe", "true", "-rf", "json", "-rff", str(results)],
        ]
        try:
            subprocess.run(
                command, check=True, capture_output=True, text=True, timeout=_GIVE_UP_SECONDS
            )
        except subprocess.CalledProcessError as error:
            raise EnsembleError(f"JMH failed:\n{error.stdout[-3000:]}{error.stderr}") from None
        except subprocess.TimeoutExpired as error:
            raise EnsembleError(error) from None
        times: Times = {}
        for result in json.loads(results.read_text()):
            given = result.get("params", {})
            in_flight = given.get("inFlight") and f"{given['inFlight']} in flight"
            name = [result["benchmark"].rpartition(".")[2], given.get("size"), in_flight]
            forks = result["primaryMetric"]["rawData"]
            times[", ".join(filter(None, name))] = statistics.median(t for f in forks for t in f)
        return times


@contextmanager
def _targets(side: str, servers: int, warmup: float) -> Iterator[str]:
    """Zoolet's zoo.cfg files, or the address of a ZooKeeper server that does not lead."""
    if side == "zoolet":
        # Never entered: only its files are wanted.
        with closing(Ensemble([zoolet()] * servers)) as ensemble:
            for member in ensemble.members:
                member.amend({"dataDir": member.data})
            yield ",".join(str(member.config) for member in ensemble.members)
        return
    with Ensemble([zookeeper()] * servers) as ensemble:
        address = ensemble.addresses().split(",")[0]
        if warmup:
            # Requests in bulk bring the servers' JIT to its thresholds far sooner.
            load.generate(ensemble, f"mixed --size 100 -t {warmup} --warmup 0", address)
        yield address


def _measure(side: str, warmup: float) -> Iterator[tuple[int, str, float]]:
    for title, options in _STARTS.items():
        yield 1, f"TestingServer ready, {title}", _run(f"Starting.{side}$", options)[side]
    for servers in (1, 3):
        say(f"Java calls: {side}, servers: {servers}")
        with _targets(side, servers, warmup) as targets:
            times = _run(f"{_CLASSES[side]}.(get|pipelinedSet)$", _HEADLINES, targets)
            if servers == 3:
                others = _run(f"{_CLASSES[side]}[.]", _OTHERS, targets)
                times |= {name: time for name, time in others.items() if name not in times}
        yield from ((servers, name, time) for name, time in times.items())


def _show(time: float | None) -> str:
    return "" if time is None else f"{time:,.{2 if time < 10 else 0}f}"


def study(only: str | None, warmup: float) -> Findings:
    rows: defaultdict[tuple[int, str], Times] = defaultdict(dict)
    for side in [only] if only else _CLASSES:
        for servers, name, time in _measure(side, min(warmup, _MAX_WARMUP_SECONDS)):
            rows[servers, name][side] = time
    lines, data = [["Servers", "From Java, in µs", "ZooKeeper", "Zoolet", "Ratio"]], []
    for (servers, name), times in rows.items():
        theirs, ours = times.get("zookeeper"), times.get("zoolet")
        ratio = f"{theirs / ours:,.1f}x" if theirs and ours else ""
        lines.append([str(servers), name, _show(theirs), _show(ours), ratio])
        data.append({"servers": servers, "call": name, "microseconds": times})
    note = "Small is 100 B or 10 children, and large is 100 KB or 1,000 children."
    return Findings(f"{markdown(lines)}\n\n{note}", data)

"""What each digest mode and hash costs, against an ensemble with digests off.

Throughput drifts by more than the cost, so ensembles take short bursts in turn, and only bursts of
the same round are compared.
"""

from __future__ import annotations

import json
import shutil
import statistics
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass

from . import load, usage
from .ensemble import ROOT, Ensemble, EnsembleError, zoolet
from .interval import Interval, change
from .results import Findings, markdown, say

_TARGET = 0.03
_DISK_BYTES = 15e9
# The load generator sends no pings while it waits for its turn.
_SESSIONS = {"minSessionTimeout": 600_000, "maxSessionTimeout": 600_000}


@dataclass(frozen=True)
class Setting:
    mode: str
    hash: str

    def __str__(self) -> str:
        return "off" if self.mode == "off" else f"{self.mode} {self.hash}"


@dataclass(frozen=True)
class Mix:
    writes: int
    """In percent."""
    size: int = 1024
    outstanding: int = 100

    def size_text(self) -> str:
        return {1024: "1 KiB", 10_000: "10 KB"}.get(self.size, f"{self.size} B")

    def __str__(self) -> str:
        return f"{self.writes}% writes, {self.size_text()}"


MODES, HASHES = ("online", "realtime"), ("xxh3", "crc32", "sha256")
SETTINGS = [Setting(mode, name) for mode in MODES for name in HASHES]
OFF, DEFAULT = Setting("off", "xxh3"), Setting("realtime", "xxh3")
ALL_WRITES = Mix(100)
# With 100 outstanding, the largest values would put 900 MB in flight.
LOADS = [Mix(0), Mix(30), Mix(70), ALL_WRITES, Mix(100, 100), Mix(100, 10_000, outstanding=10)]


@dataclass(frozen=True)
class Burst:
    per_second: float
    cpu_us: float
    """Of the three servers together, for each request."""


Pair = tuple[Burst, Burst]
"""Of one round: with digests off, and on."""


@dataclass(frozen=True)
class Cost:
    mix: Mix
    setting: Setting
    samples: list[list[Pair]]
    """The intervals count each inner list as one observation."""

    def pairs(self) -> list[Pair]:
        return [pair for sample in self.samples for pair in sample]

    def _change(self, figure: Callable[[Burst], float]) -> Interval:
        ratios = [[figure(on) / figure(off) for off, on in sample] for sample in self.samples]
        return change([statistics.geometric_mean(each) for each in ratios])

    def throughput_lost(self) -> Interval:
        gain = self._change(lambda burst: burst.per_second)
        return Interval(-gain.value, -gain.high, -gain.low)

    def cpu_added(self) -> Interval:
        return self._change(lambda burst: burst.cpu_us)


@dataclass(frozen=True)
class Costs:
    headline: Cost
    grid: list[Cost]


def _check_mode(ensemble: Ensemble, setting: Setting) -> None:
    """The `hash` word shows whether digests are kept, though not with which mode or hash."""
    logs = [set(member.ask("hash").splitlines()) for member in ensemble.members]
    if setting == OFF:
        if any(logs):
            raise EnsembleError("an ensemble with digests off has a digest log")
    elif not any(": " in line and not line.endswith(": 0") for line in set.intersection(*logs)):
        raise EnsembleError(f"the servers with {setting} have no digest in common")


@contextmanager
def _contender(setting: Setting, mix: Mix, seconds: float) -> Iterator[Callable[[], Burst]]:
    """A fresh ensemble with its clients connected, as a function that runs one burst."""
    settings = {"digest.mode": setting.mode, "digest.hash": setting.hash, **_SESSIONS}
    arguments = f"mixed --bursts -t {seconds} -c 900 -o {mix.outstanding}"
    arguments += f" --writes {mix.writes} --size {mix.size}"
    with Ensemble(zoolet(), settings) as ensemble:
        command, pipe = load.command(ensemble.addresses(), arguments), subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0) as generator:

            def burst() -> Burst:
                assert generator.stdin and generator.stdout
                before = usage.cpu_seconds(ensemble)
                generator.stdin.write(b"\n")
                line = generator.stdout.readline()
                if not line:
                    raise EnsembleError(f"{mix} failed with {setting}\n{ensemble.describe()}")
                cpu = usage.cpu_seconds(ensemble) - before
                report = json.loads(line)
                requests = report["requests"]
                return Burst(requests / report["seconds"], cpu * 1e6 / requests)

            try:
                burst()  # Connects, and warms up.
                epoch = ensemble.leader().statistic("Zxid") >> 32
                yield burst
                _check_mode(ensemble, setting)
                if ensemble.leader().statistic("Zxid") >> 32 != epoch:
                    raise EnsembleError(f"an election disturbed {mix} with {setting}")
            finally:
                generator.kill()


def _order(settings: Sequence[Setting], number: int) -> list[Setting]:
    """Odd rounds mirror the one before, which cancels a steady drift. Then the order rotates."""
    shift = number // 2 * (len(settings) // 2) % len(settings)
    rotated = [*settings[shift:], *settings[:shift]]
    return rotated[::-1] if number % 2 else rotated


def _race(
    settings: Sequence[Setting], mix: Mix, seconds: float, rounds: int
) -> list[dict[Setting, Burst]]:
    if shutil.disk_usage(ROOT).free < _DISK_BYTES:
        raise EnsembleError(f"the digest rows need {_DISK_BYTES / 1e9:g} GB of free disk")
    with ExitStack() as stack:
        bursts = {each: stack.enter_context(_contender(each, mix, seconds)) for each in settings}
        return [{each: bursts[each]() for each in _order(settings, n)} for n in range(rounds)]


def measure(seconds: float, rounds: int, batches: int, mixes: Sequence[Mix]) -> Costs:
    # A process can be lucky for life, in its memory layout for one. So the headline starts afresh
    # for each batch, and its interval is over batches.
    samples = []
    for batch in range(batches):
        say(f"Digests: headline, batch {batch + 1} of {batches}")
        race = _race(_order([OFF, DEFAULT], batch), ALL_WRITES, seconds, 2 * rounds)
        samples.append([(bursts[OFF], bursts[DEFAULT]) for bursts in race])
    grid = []
    for mix in mixes:
        say(f"Digests: {mix}")
        race = _race([*SETTINGS[:3], OFF, *SETTINGS[3:]], mix, seconds, rounds)
        for setting in SETTINGS:
            grid.append(Cost(mix, setting, [[(bursts[OFF], bursts[setting])] for bursts in race]))
    return Costs(Cost(ALL_WRITES, DEFAULT, samples), grid)


def _verdict(lost: Interval) -> str:
    if lost.high <= _TARGET:
        return "met"
    return "missed" if lost.low > _TARGET else "within the interval, so neither met nor missed"


def findings(costs: Costs) -> Findings:
    lines = [["Load", "Digests", "Pairs", "Off", "Off, CPU", "Throughput lost", "CPU added"]]
    data = []
    for cost in [costs.headline, *costs.grid]:
        offs = [off for off, _ in cost.pairs()]
        rate = statistics.median(off.per_second for off in offs)
        cpu = statistics.median(off.cpu_us for off in offs)
        lost, added = cost.throughput_lost(), cost.cpu_added()
        cells = [cost.mix, cost.setting, len(offs), f"{rate:,.0f}/s", f"{cpu:.2f} µs", lost, added]
        lines.append([str(cell) for cell in cells])
        data.append({"throughput_lost": asdict(lost), "cpu_added": asdict(added), **asdict(cost)})
    verdict = _verdict(costs.headline.throughput_lost())
    note = f"Intervals are of 95%. The first row's target of at most {_TARGET:.0%} is {verdict}."
    return Findings(f"{markdown(lines)}\n\n{note}", {"headline": data[0], "grid": data[1:]})

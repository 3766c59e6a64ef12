"""What is measured."""

from __future__ import annotations

import signal
from dataclasses import dataclass
from typing import Literal

Unit = Literal["/s", "µs", "ms", "B", "MB", "ms/s"]


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    unit: Unit
    """More is better in `/s`, and less in the others."""


@dataclass(frozen=True)
class Load(Row):
    """Throughput if the unit is `/s`, and otherwise the median latency."""

    arguments: str
    """For `zoolet bench`, whose defaults are 30 connections of 100 requests, and 1 KiB."""


@dataclass(frozen=True)
class Failover(Row):
    blow: signal.Signals


@dataclass(frozen=True)
class Study:
    """An experiment with a table of its own."""

    name: str
    title: str


JOURNAL = Row("journal", "Journal bytes per setData beyond path and value", "B")
MEMORY = Row("memory", "One server with 1M znodes of 100 B, resident", "MB")
RESTART = Row("restart", "Restart of that server after a kill, to a write", "ms")
IMPORT = Row("import", "ZooKeeper's 1M znodes of 100 B, loaded or imported, to a write", "ms")
START = Row("start", "Start to first write", "ms")
IDLE_MEMORY = Row("idle-memory", "One idle server, resident", "MB")
IDLE_CPU = Row("idle-cpu", "Three idle servers, CPU time", "ms/s")

RUST = Study("rust", "Every call from Rust, local and remote, and to ZooKeeper")
NATIVE = Study("c", "Every call from C and C++, beside libzookeeper_mt on ZooKeeper")
PYTHON = Study("python", "Every call from Python, beside kazoo on ZooKeeper")
JAVA = Study("java", "Every call from Java, beside the official client on ZooKeeper (JMH)")
DIGESTS = Study("digests", "The cost of each digest mode and hash")
HEADLINE = Study("digest-headline", "Of those, only realtime xxh3 at all writes (not by default)")
STEADY = Study("steady", "Elections in a long run of Zoolet at full write load (not by default)")

ROWS = [
    Load("set", "setData, 1 KiB", "/s", "set"),
    Load("set-small", "setData, 100 B", "/s", "set --size 100"),
    Load("mixed", "30% setData, 70% getData, 1 KiB", "/s", "mixed --writes 30"),
    Load("get", "getData, 1 KiB", "/s", "get"),
    Load("set-900", "setData, 1 KiB, 900 connections", "/s", "set -c 900"),
    Load("ephemeral", "Ephemeral create and delete, 64 B", "/s", "ephemeral --size 64"),
    Load("multi", "multi of ten 100 B setData, 20 outstanding", "/s", "multi --size 100 -o 20"),
    Load(
        "children",
        "getChildren of 1,000, 6 connections of 8",
        "/s",
        "children --keys 1000 --size 0 -c 6 -o 8",
    ),
    Load("set-large", "setData, 100 KB, 6 connections of 4", "/s", "set --size 100000 -c 6 -o 4"),
    Load("writers", "64 writers, one request each at a time", "/s", "set -c 64 -o 1"),
    Load("one-writer", "One writer, median latency", "µs", "set -c 1 -o 1"),
    Load("one-reader", "One reader, median latency", "µs", "get -c 1 -o 1"),
    Load("watch", "One change reaching 1,000 watchers", "ms", "watch -c 1000"),
    Failover("killed", "Leader killed, to the next acknowledged write", "ms", signal.SIGKILL),
    Failover("frozen", "Leader frozen, to the next acknowledged write", "ms", signal.SIGSTOP),
    JOURNAL,
    MEMORY,
    RESTART,
    IMPORT,
    START,
    IDLE_MEMORY,
    IDLE_CPU,
]

DEFAULT: list[Row | Study] = [*ROWS, RUST, NATIVE, PYTHON, JAVA, DIGESTS]
ALL = [*DEFAULT, HEADLINE, STEADY]

"""Times the Python interface, or kazoo. `__init__.py` describes its arguments and output."""

from __future__ import annotations

import os
import statistics
import sys
from collections.abc import Callable
from contextlib import ExitStack
from queue import SimpleQueue
from time import perf_counter
from typing import Any

from kazoo.client import KazooClient

import zoolet

_PATIENCE_SECONDS = 30


def _run(zk: Any, seconds: float, size: int) -> None:
    """`zk` is a session of either kind, which name these calls alike."""
    path, value = f"/{size}", os.urandom(size)
    arrivals: SimpleQueue[float] = SimpleQueue()

    def report(call: str, step: Callable[[], float], prepare: Callable[[], object]) -> None:
        end = perf_counter() + seconds
        times: list[float] = []
        while not times or perf_counter() < end:
            prepare()
            start = perf_counter()
            times.append(step() - start)
        print(call, size, statistics.median(times) * 1e6)

    def read() -> float:
        zk.get(path)
        return perf_counter()

    def write() -> float:
        zk.set(path, value)
        return perf_counter()

    def notify() -> float:
        zk.set(path, value)
        return arrivals.get(timeout=_PATIENCE_SECONDS)

    def on_event(_event: object) -> None:
        arrivals.put(perf_counter())

    zk.create(path, value)
    report("get", read, lambda: None)
    report("set", write, lambda: None)
    if isinstance(zk, zoolet.Session):
        zk.watch(path, on_event)
        report("watch", notify, lambda: None)
    else:
        report("watch", notify, lambda: zk.exists(path, watch=on_event))


def main() -> None:
    client, seconds, sizes, *targets = sys.argv[1:]
    with ExitStack() as stack:
        if client == "kazoo":
            zk = KazooClient(targets[0])
            zk.start()
            stack.callback(zk.stop)
        else:
            servers = [stack.enter_context(zoolet.Server.from_config(file)) for file in targets]
            # A server that gives a session knows its role.
            for server in servers:
                server.session().close()
            server = next(each for each in servers if each.status().role != zoolet.Role.LEADER)
            zk = stack.enter_context(server.session())
        for size in sizes.split(","):
            _run(zk, float(seconds), int(size))


if __name__ == "__main__":
    main()

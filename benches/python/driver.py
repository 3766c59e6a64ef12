"""Times each call of one client, and prints a JSON object of microseconds.

    driver kazoo|remote|embedded blocking|asyncio HOSTS|DIRECTORY SECONDS
    driver fixture

A figure is the median over batches of the time per call, the loop around it included. A call that
the client or the server lacks is left out.
"""

from __future__ import annotations

import asyncio
import json
import os
import statistics
import sys
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from functools import partial
from itertools import count
from queue import SimpleQueue
from time import perf_counter
from typing import Any

_SIZES = {"100 B": 100, "100 KB": 100_000}
_IN_FLIGHT = {"100 B": 1000, "100 KB": 100}
_WATCHES = 10
_BATCH_SECONDS = 0.005
_PATIENCE_SECONDS = 30

Call = Callable[[], Any]


class Bench:
    """The clients name their calls alike, so one list of cases serves them all."""

    def __init__(self, zk: Any, *, is_kazoo: bool, is_async: bool, seconds: float) -> None:
        self.zk, self.is_kazoo, self.is_async, self.seconds = zk, is_kazoo, is_async, seconds
        self.times: dict[str, float] = {}

    async def do(self, result: Any) -> Any:
        return await result if self.is_async else result

    async def time(self, name: str, batch: Callable[[int], Awaitable[None]], each: int = 1) -> None:
        """`batch(n)` does `n` times `each` calls."""
        size, end = 1, perf_counter() + self.seconds
        times: list[float] = []
        while len(times) < 3 or perf_counter() < end:
            start = perf_counter()
            await batch(size)
            elapsed = perf_counter() - start
            if elapsed < _BATCH_SECONDS:
                size *= 2
            else:
                times.append(elapsed / size / each * 1e6)
        self.times[name] = statistics.median(times)

    async def in_turn(self, name: str, *calls: Call) -> None:
        async def batch(size: int) -> None:
            if self.is_async:
                for call in calls * size:
                    await call()
            else:
                for call in calls * size:
                    call()

        await self.time(name, batch)

    async def pipeline(self, method: str, depth: int, *arguments: object) -> None:
        """Zoolet's is by asyncio, and kazoo's by its asynchronous calls."""
        if self.is_kazoo:
            start = getattr(self.zk, f"{method}_async")
            for result in [start(*arguments) for _ in range(depth)]:
                result.get(timeout=_PATIENCE_SECONDS)
        else:
            start = getattr(self.zk.as_async(), method)
            for call in [start(*arguments) for _ in range(depth)]:
                await call

    async def values(self, label: str, value: bytes) -> None:
        zk, path, depth = self.zk, f"/bench/{len(value)}", _IN_FLIGHT[label]
        await self.do(zk.create(path, value))

        def commit(parts: int = 10) -> Any:
            transaction = zk.transaction()
            for _ in range(parts):
                transaction.set_data(path, value)
            return transaction.commit()

        await self.in_turn(f"get, {label}", partial(zk.get, path))
        await self.in_turn(f"set, {label}", partial(zk.set, path, value))
        create, delete = partial(zk.create, f"{path}/new", value), partial(zk.delete, f"{path}/new")
        await self.in_turn(f"create and delete, {label}", create, delete)
        await self.in_turn(f"transaction of 10 sets, {label}", commit)
        if not self.is_kazoo:
            await self.in_turn(f"update, {label}", partial(zk.update, path, bytes))
            reads = [("get", path)] * 10
            await self.in_turn(f"multi_read of 10, {label}", partial(zk.multi_read, reads))
        if self.is_kazoo or self.is_async:
            for method, *arguments in ("get", path), ("set", path, value):

                async def batch(size: int, call: Any = (method, depth, *arguments)) -> None:
                    for _ in range(size):
                        await self.pipeline(*call)

                await self.time(f"pipelined {method}, {label}", batch, depth)

    async def events(self, label: str, value: bytes) -> None:
        """From the first write until every callback has run, with the data that it is about."""
        zk, loop, root = self.zk, asyncio.get_running_loop(), f"/bench/watched-{len(value)}"
        paths = [f"{root}/{index}" for index in range(_IN_FLIGHT[label] // 10)]
        heard, goal, arrived = count(1), 0, asyncio.Event()

        def callback(*_event: object) -> None:
            if next(heard) == goal:
                loop.call_soon_threadsafe(arrived.set)

        async def batch(size: int) -> None:
            nonlocal goal
            for _ in range(size):
                goal += len(paths) * _WATCHES
                arrived.clear()
                # Each znode is set once a round, since kazoo would skip values that follow closely.
                write = zk.set_async if self.is_kazoo else zk.as_async().set
                writes = [write(path, value) for path in paths]
                await asyncio.wait_for(arrived.wait(), _PATIENCE_SECONDS)
                for result in writes:
                    result.get() if self.is_kazoo else await result

        for path in paths:
            await self.do(zk.create(path, makepath=True))
            for _ in range(_WATCHES):
                await self.do((zk.DataWatch if self.is_kazoo else zk.watch)(path, callback))
        # DataWatch has called back once already.
        heard = count(1)
        await self.time(f"callback delivered, {label}", batch, len(paths) * _WATCHES)
        if self.is_kazoo:
            return

        events, depth = await self.do(zk.subscribe(root)), _IN_FLIGHT[label]

        async def read(size: int) -> None:
            for _ in range(size):
                await self.pipeline("set", depth, root, value)
                for _ in range(depth):
                    await self.do(events.receive())

        await self.time(f"pipelined set and reading its event, {label}", read, depth)
        events.cancel()

    async def latency(self, label: str, value: bytes) -> None:
        zk, path = self.zk, f"/bench/{len(value)}"
        heard: Any = asyncio.Queue() if self.is_async else SimpleQueue()
        arm, write = partial(zk.exists, path, heard.put_nowait), partial(zk.set, path, value)
        await self.in_turn(f"one-shot watch, set and callback, {label}", arm, write, heard.get)

    async def trees(self) -> None:
        zk = self.zk
        for size in (10, 1000):
            root = f"/bench/tree-{size}"
            await self.do(zk.create(root))

            def fill(root: str = root, size: int = size) -> Any:
                transaction = zk.transaction()
                transaction.create(f"{root}/all")
                for index in range(size):
                    transaction.create(f"{root}/all/{index}")
                return transaction.commit()

            delete = partial(zk.delete, f"{root}/all", recursive=True)
            await self.in_turn(f"create and recursive delete of {size:,}", fill, delete)
            await self.do(fill())
            await self.in_turn(f"get_children of {size:,}", partial(zk.get_children, f"{root}/all"))
            if not self.is_kazoo:
                await self.in_turn(f"walk of {size:,}", partial(zk.walk, f"{root}/all"))
                counting = partial(zk.count_descendants, f"{root}/all")
                await self.in_turn(f"count_descendants of {size:,}", counting)

    async def others(self) -> None:
        zk, path = self.zk, "/bench/100"
        await self.in_turn("exists", partial(zk.exists, path))
        await self.in_turn("exists, of none", partial(zk.exists, "/none"))
        await self.in_turn("get_acls", partial(zk.get_acls, path))
        acls, _ = await self.do(zk.get_acls(path))
        await self.in_turn("set_acls", partial(zk.set_acls, path, acls))
        await self.in_turn("sync", partial(zk.sync, "/"))
        await self.in_turn("ensure_path, which exists", partial(zk.ensure_path, path))
        for name in ("Lock", "ReadLock", "Semaphore"):
            lock = getattr(zk, name)(f"/bench/{name}")
            await self.in_turn(f"{name}, acquire and release", lock.acquire, lock.release)
        barrier, counter = zk.Barrier("/bench/barrier"), zk.Counter("/bench/counter")
        await self.in_turn("Barrier, create and remove", barrier.create, barrier.remove)
        add = partial(counter.__add__ if self.is_kazoo else counter.add, 1)
        await self.in_turn("Counter, add", add)
        if self.is_kazoo:
            election, party = zk.Election("/bench/election"), zk.Party("/bench/group")
            await self.in_turn("Election, lead and resign", partial(election.run, lambda: None))
            await self.in_turn("Group, join and leave", party.join, party.leave)
            return
        for name, enter in (
            ("Election, lead and resign", zk.Election("/bench/election").campaign),
            ("Group, join and leave", zk.Group("/bench/group").join),
        ):

            async def batch(size: int, enter: Call = enter) -> None:
                for _ in range(size):
                    await self.do((await self.do(enter())).release())

            await self.time(name, batch)

    async def run(self, lacking: type[Exception]) -> None:
        await self.do(self.zk.delete("/bench", recursive=True))
        await self.do(self.zk.create("/bench"))
        values = {label: os.urandom(size) for label, size in _SIZES.items()}
        for label, value in values.items():
            await self.values(label, value)
            await self.latency(label, value)
        await self.others()
        await self.trees()
        for label, value in values.items():
            # Apache ZooKeeper has no change feed.
            with suppress(lacking):
                await self.events(label, value)


def _time_calls(client: str, style: str, target: str, seconds: str) -> dict[str, float]:
    from kazoo.client import KazooClient

    import zoolet

    with ExitStack() as stack:
        if client == "kazoo":
            zk = KazooClient(target)
            zk.start()
            stack.callback(zk.stop)
        elif client == "remote":
            zk = stack.enter_context(zoolet.connect(target))
        else:
            zk = stack.enter_context(zoolet.Server(target)).session()
        is_kazoo, is_async = client == "kazoo", style == "asyncio"
        zk = zk.as_async() if is_async else zk
        bench = Bench(zk, is_kazoo=is_kazoo, is_async=is_async, seconds=float(seconds))
        asyncio.run(bench.run(zoolet.UnimplementedError))
        return bench.times


def _time_fixture() -> dict[str, float]:
    """Up to kazoo's first write. pytest has loaded the plugin by then, but not the package."""
    from kazoo.client import KazooClient

    from pytest_zoolet import fresh_server

    start = perf_counter()
    with fresh_server({}) as server:
        zk = KazooClient(server.hosts)
        zk.start()
        zk.create("/first")
        elapsed = perf_counter() - start
        zk.stop()
    return {"microseconds": elapsed * 1e6}


if __name__ == "__main__":
    print(json.dumps(_time_fixture() if sys.argv[1] == "fixture" else _time_calls(*sys.argv[1:])))

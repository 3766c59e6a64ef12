"""Limits, and clients that ask too much."""

import contextlib
import re
import resource
import socket
import time
from pathlib import Path

import pytest

from . import raw
from .raw import EPHEMERAL, Raw
from .support import Background, Writer, fill, reported, until, until_logged

MEGABYTE = 1_000_000


def peak_memory(member):
    status = Path(f"/proc/{member.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) * 1024


@contextlib.contextmanager
def undisturbed(cluster, client):
    """An ensemble in which there must be no election, and a client that must notice nothing."""
    ensemble = cluster(3, {"electionTimeoutMs": 2000})
    epoch = reported(ensemble.leader(), "Zxid") >> 32
    with Writer(client(ensemble.leader(), timeout=6)) as writer:
        yield ensemble, writer
        writer.advance()
    writer.check(ensemble.members)
    assert reported(ensemble.leader(), "Zxid") >> 32 == epoch


@pytest.mark.parametrize("setting", ["maxClientCnxns", "maxCnxns"])
def test_connections(cluster, setting):
    member = cluster(1, {setting: 3}).leader()
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(Raw.when_serving(member)) for _ in range(3)]
        with pytest.raises(ConnectionError):
            Raw(member)
        until_logged(member, f"{setting} is 3")
        assert all(zk.exists("/") for zk in held)
        held[0].socket.close()
        assert stack.enter_context(Raw.when_serving(member)).exists("/")


def test_watches_per_client(cluster):
    member = cluster(1, {"maxWatchesPerClient": 10}).leader()
    with Raw(member) as zk, Raw(member) as other:
        for number in range(10):
            zk.exists(f"/{number}", watch=True)
        assert zk.call(raw.EXISTS, raw.sized("/more") + b"\1").error == raw.QUOTA_EXCEEDED
        other.exists("/more", watch=True)
        other.create("/0")
        assert zk.take_events() == [(raw.CREATED, "/0")]
        zk.exists("/more", watch=True)


def test_the_deepest_path_and_the_largest_request_survive_a_restart(cluster):
    ensemble = cluster(3, {"snapSizeLimitInKb": 64})
    deepest = "/a" * 1000
    largest = bytes(0xFFFFF - 8 - len(raw.creation("/large")))
    with Raw(ensemble.followers()[0]) as zk:
        zk.create_all(["/a" * depth for depth in range(1, 1001)])
        assert zk.call(raw.CREATE, raw.creation(f"{deepest}/a")).error == raw.BAD_ARGUMENTS
        zk.create("/large", largest)
    ensemble.restart()
    with Raw(ensemble.followers()[1]) as zk:
        assert zk.exists(deepest) and zk.get("/large") == largest


def test_a_client_that_never_reads_its_replies(cluster, client):
    with undisturbed(cluster, client) as (ensemble, writer), Raw(ensemble.leader()) as deaf:
        deaf.create("/large", bytes(MEGABYTE))
        # Five gigabytes of replies.
        deaf.socket.sendall(raw.request(raw.GET, raw.sized("/large") + b"\0") * 5000)
        writer.advance(50)
        assert peak_memory(ensemble.leader()) < 100 * MEGABYTE
        # It was held back, not dropped.
        assert all(len(deaf.reply().body) > MEGABYTE for _ in range(50))


def test_a_client_that_never_reads_its_events(cluster, client):
    with undisturbed(cluster, client) as (ensemble, _):
        member, path = ensemble.leader(), "/" + "a" * 30_000
        with Raw(member) as deaf, Raw(member) as busy:
            deaf.add_watch("/", recursive=True)
            busy.create(path)
            for _ in range(6):
                busy.must_all(raw.SET, [raw.sized(path) + raw.sized(b"") + raw.ints(-1)] * 500)
            until_logged(member, "bytes unread")
            assert len(raw.rest(deaf.socket)) < 3000 * len(path) / 2


WRITE = raw.request(raw.SET, raw.sized("/a") + raw.sized(bytes(1000)) + raw.ints(-1))
COUNT = raw.request(raw.COUNT_DESCENDANTS, raw.sized("/a"))
FLOODS = {
    "pings": raw.request(raw.PING) * 20_000,
    "writes": WRITE * 200,
    "costly reads": COUNT * 20_000,
    "costly reads behind a write": WRITE + COUNT * 20_000,
}


@pytest.mark.parametrize("kind", FLOODS)
def test_a_flood_starves_nobody(cluster, client, kind):
    def pour(zk):
        """Whatever the socket takes, in both directions."""
        with contextlib.suppress(BlockingIOError):
            unsent[zk] = unsent[zk][zk.socket.send(unsent[zk]) :] or memoryview(FLOODS[kind])
        with contextlib.suppress(BlockingIOError):
            assert zk.socket.recv(1 << 20), "the server hung up"

    with undisturbed(cluster, client) as (ensemble, writer), contextlib.ExitStack() as stack:
        leader = ensemble.leader()
        fill(leader, "/a", 5000, size=0)
        unsent = {stack.enter_context(Raw(leader)): memoryview(FLOODS[kind]) for _ in range(40)}
        for zk in unsent:
            zk.socket.setblocking(False)
        with Background(lambda: [pour(zk) for zk in unsent], 0.005) as flood:
            flood.advance(10)
            writer.advance(10)
        for member in ensemble.members:
            assert peak_memory(member) < 400 * MEGABYTE
        for zk in unsent:
            # Resets the connection, so that what is still on its way is discarded.
            zk.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, b"\1\0\0\0\0\0\0\0")


def until_childless(zk, path):
    until(lambda: zk.exists(path).numChildren == 0, "the ephemerals to go")


def test_100000_ephemerals_of_one_session_expire(cluster, client):
    with undisturbed(cluster, client) as (ensemble, writer):
        writer.zk.create("/owned")
        with Raw(ensemble.followers()[0], timeout=4000) as owner:
            owner.create_all([f"/owned/{number}" for number in range(100_000)], flags=EPHEMERAL)
            writer.zk.sync("/")
            assert writer.zk.exists("/owned").numChildren == 100_000
        until_childless(writer.zk, "/owned")


def test_10000_sessions_connect_and_then_expire_with_100000_ephemerals(cluster, client):
    def ping_all():
        for zk in sessions:
            zk.send(raw.PING)
        return time.monotonic()

    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    assert most >= 11_000, "this test needs a higher hard limit on open files"
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with undisturbed(cluster, client) as (ensemble, writer):
        writer.zk.create("/owned")
        leader, sessions, pinged = ensemble.leader(), [], time.monotonic()
        with contextlib.ExitStack() as stack:
            while len(sessions) < 10_000:
                batch = [stack.enter_context(Raw(leader, 12_000, wait=False)) for _ in range(200)]
                for zk in batch:
                    zk.take_grant()
                    paths = [f"/owned/{zk.session[0]}-{number}" for number in range(10)]
                    parts = [(raw.CREATE, raw.creation(path, flags=EPHEMERAL)) for path in paths]
                    zk.send(raw.MULTI, raw.multi(*parts))
                assert all(zk.reply().error == 0 for zk in batch)
                sessions += batch
                if time.monotonic() > pinged + 3:
                    pinged = ping_all()
            ping_all()
            assert reported(leader, "Connections") > 10_000
            assert writer.zk.exists("/owned").numChildren == 100_000
            until_childless(writer.zk, "/owned")


def test_a_multi_read_is_limited_even_behind_the_write_that_makes_it_large(cluster):
    multi_read = 22
    with Raw(cluster(1).leader()) as zk:
        zk.create("/a")
        part = (raw.GET, raw.sized("/a") + b"\0")
        grow = raw.request(raw.SET, raw.sized("/a") + raw.sized(bytes(MEGABYTE)) + raw.ints(-1))
        zk.socket.sendall(grow + raw.request(multi_read, raw.multi(*[part] * 50_000)))
        assert [zk.reply().error, zk.reply().error] == [0, raw.QUOTA_EXCEEDED]
        assert len(zk.must(multi_read, raw.multi(*[part] * 30))) > 30 * MEGABYTE


def test_reads_pipelined_behind_a_large_write_are_all_answered(cluster):
    with Raw(cluster(1).leader()) as zk:
        zk.create("/a")
        grow = raw.request(raw.SET, raw.sized("/a") + raw.sized(bytes(MEGABYTE)) + raw.ints(-1))
        zk.socket.sendall(grow + raw.request(raw.GET, raw.sized("/a") + b"\0") * 100)
        assert zk.reply().error == 0
        assert all(len(zk.reply().body) > MEGABYTE for _ in range(100))

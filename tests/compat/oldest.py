"""Zoolet's remote session with the oldest ZooKeeper that it supports, and with the newest."""

import importlib
import re

import pytest

from benches.ensemble import Ensemble
from tests.ensemble.raw import Raw
from tests.ensemble.support import until

releases = importlib.import_module("tests.import.support")
OLDEST = "3.6.4"
LASTING = ["persistent", "recursive"]


@pytest.fixture(scope="module", params=[OLDEST, releases.CURRENT])
def server(request):
    settings = {"4lw.commands.whitelist": "*"}
    with Ensemble([releases.zookeeper(request.param)], settings) as ensemble:
        (member,) = ensemble.members
        assert member.ask("srvr").startswith(f"Zookeeper version: {request.param}")
        member.release = request.param
        yield member


@pytest.fixture
def zk(server, run):
    return run("zoolet", server.address)


@pytest.fixture
def other(server, root):
    with Raw(server) as raw:
        raw.create(root)
        yield raw


def is_watched(server, path):
    return bool(re.search(rf"^{path}$", server.ask("wchp"), re.MULTILINE))


def test_each_call_works(zk, root):
    zk.do("calls", root)


@pytest.mark.parametrize("kind", ["lock", "temporary", "election"])
def test_a_lock_is_handed_on(server, run, zk, root, kind):
    second = run("zoolet", server.address)
    zk.do("acquire", kind, root)
    second.send("acquire", kind, root)
    assert second.is_waiting()
    zk.do("release")
    assert second.answer() == "ok"


def test_what_the_server_lacks_is_refused_and_does_no_harm(server, zk, other, root):
    watch = zk.ask("watch", "persistent", root)
    assert zk.ask("subscribe", root).startswith("Unimplemented")
    who = "Unimplemented" if server.release == OLDEST else '[("ip", "127.0.0.1")]'
    assert zk.ask("who").startswith(who)
    until(lambda: zk.ask("sync") == "ok", "the session to go on")
    other.set(root, b"")
    assert zk.ask("events", watch).endswith(f"Changed {root}")


@pytest.mark.parametrize("kind", LASTING)
def test_a_cancelled_watch_is_silent_and_disturbs_no_other(zk, other, root, kind):
    other.create(f"{root}/a")
    kept, cancelled = zk.ask("watch", kind, f"{root}/a"), zk.ask("watch", kind, root)
    other.set(root, b"")
    assert zk.ask("events", cancelled) == f"Changed {root}"
    zk.do("cancel", cancelled)
    other.set(root, b"")
    other.set(f"{root}/a", b"")
    assert [zk.ask("events", each) for each in (cancelled, kept)] == ["", f"Changed {root}/a"]


@pytest.mark.parametrize("kind", ["once", *LASTING])
def test_a_cancelled_watch_leaves_the_server(server, zk, other, root, kind):
    watch = zk.ask("watch", kind, root)
    assert is_watched(server, root)
    zk.do("cancel", watch)
    assert not is_watched(server, root)


@pytest.mark.parametrize("is_cancelled", [False, True])
@pytest.mark.parametrize(
    ("first", "second"),
    [(first, second) for first in LASTING for second in ["once", *LASTING] if first != second],
)
def test_only_the_newest_keeps_two_kinds_of_watch_on_a_path(
    server, zk, other, root, first, second, is_cancelled
):
    """The oldest lets the second replace the first (ZOOKEEPER-4466)."""
    kept, added = zk.ask("watch", first, root), zk.ask("watch", second, root)
    if is_cancelled:
        zk.do("cancel", added)
    other.set(root, b"1")
    other.set(root, b"2")
    other.create(f"{root}/a")
    last = f"Created {root}/a" if first == "recursive" else f"ChildrenChanged {root}"
    is_whole = zk.ask("events", kept) == f"Changed {root}, Changed {root}, {last}"
    assert is_whole == (server.release != OLDEST)

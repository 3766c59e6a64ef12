"""The Python package, within one process."""

import queue
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import kazoo.exceptions
import pytest

import zoolet
from benches.ensemble import free_port


def test_operations(zk):
    assert zk.exists("/a") is None
    assert zk.create("/a", b"one") == "/a"
    stat = zk.set("/a", bytearray(b"three"), version=0)
    assert (stat.version, stat.dataLength, stat.numChildren) == (1, 5, 0)
    zk.sync()
    assert zk.get("/a") == (b"three", stat)
    assert zk.create("/a/n-", sequence=True) == "/a/n-0000000000"
    assert zk.get_children("/a") == ["n-0000000000"]
    zk.delete("/a/n-0000000000")
    assert zk.get_children("/a") == []


def test_an_ephemeral_znode_goes_with_its_session(server, zk):
    with server.session() as other:
        other.create("/here", ephemeral=True)
        assert zk.exists("/here").ephemeralOwner == other.id
    assert zk.exists("/here") is None
    with pytest.raises(zoolet.ConnectionClosedError):
        other.get("/")


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda zk: zk.get("/none"), zoolet.NoNodeError, "/none"),
        (lambda zk: zk.create("/a"), zoolet.NodeExistsError, "/a"),
        (lambda zk: zk.delete("/a", version=7), zoolet.BadVersionError, "/a"),
        (lambda zk: zk.get("a"), zoolet.BadArgumentsError, "invalid path"),
        (lambda zk: zk.set("/a", bytes(2 << 20)), zoolet.BadArgumentsError, "jute.maxbuffer"),
        (lambda zk: zk.set("/a", "text"), TypeError, "bytes are needed, not str"),
        (lambda zk: zk.create("/b", 5), TypeError, "bytes-like"),
        (lambda zk: zk.watch("/a", None), TypeError, "callable"),
    ],
)
def test_errors_name_their_cause(zk, call, error, words):
    zk.create("/a")
    with pytest.raises(error, match=words):
        call(zk)


def test_every_code_has_an_exception_with_kazoos_name():
    kinds = zoolet.exceptions._BY_CODE
    assert set(kinds) == set(zoolet._native.ERROR_CODES)
    for code, kind in kinds.items():
        assert getattr(zoolet, kind.__name__) is kind
        if code in kazoo.exceptions.EXCEPTIONS:
            assert getattr(kazoo.exceptions, kind.__name__).code == code


def test_a_watch_tells_of_each_change_until_it_is_cancelled(zk):
    events = queue.SimpleQueue()
    with zk.watch_tree("/a", events.put) as watch:
        assert repr(watch) == "<Watch '/a'>"
        zk.create("/a", b"one")
        stat = zk.set("/a", b"two")
        zk.create("/a/b", bytes(100))
        zk.delete("/a/b")
        created, changed, large, deleted = (events.get() for _ in range(4))
    zk.set("/a", b"unseen")
    zk.close()
    assert events.empty()
    assert (created.kind, created.path, created.data) == (zoolet.EventKind.CREATED, "/a", b"one")
    assert (changed.zxid, changed.stat) == (stat.mzxid, stat)
    assert repr(changed) == f"<Event changed '/a' data=b'two' version=1 zxid={stat.mzxid:#x}>"
    assert "'... version=0" in repr(large)
    assert (deleted.kind, deleted.data, deleted.stat) == ("deleted", b"", None)


def test_a_callback_may_write_and_close(server, zk):
    done = queue.SimpleQueue()

    def callback(_event):
        path = zk.create("/reply")
        zk.close()
        server.close()
        done.put(path)

    zk.watch("/a", callback)
    zk.create("/a")
    assert done.get() == "/reply"


def test_threads_share_a_session(zk):
    with ThreadPoolExecutor(16) as pool:
        paths = set(pool.map(lambda _: zk.create("/n", sequence=True), range(200)))
    assert len(paths) == 200


def test_a_session_keeps_its_server_open_and_no_longer(tmp_path):
    zk = zoolet.Server(tmp_path).session()
    zk.create("/kept")
    with pytest.raises(zoolet.DirectoryLockedError):
        zoolet.Server(tmp_path)
    del zk
    with zoolet.Server(tmp_path) as server:
        assert server.session().exists("/kept")


def test_settings(tmp_path):
    file = tmp_path / "zoo.cfg"
    file.write_text(f"dataDir={tmp_path}/data\nclientPort=0\nclientPortAddress=127.0.0.1\n")
    with zoolet.Server.from_config(file, settings={"maxSessionTimeout": 7000}) as server:
        assert server.session(float("inf")).timeout == 7
        assert re.fullmatch(r"127\.0\.0\.1:[1-9]\d+", server.client_address)
        with pytest.raises(ValueError, match="wait"):
            server.session(wait=-1)
    assert repr(server) == "<Server id=1 stopped>"
    with pytest.raises(zoolet.BadConfigError, match="tickTime"):
        zoolet.Server.in_memory(settings={"tickTime": "soon"})


def test_an_ensemble(tmp_path):
    members = {id: f"127.0.0.1:{free_port()}" for id in (1, 2, 3)}
    with ExitStack() as stack:

        def start(id):
            server = zoolet.Server(tmp_path / str(id), id=id, members=members, secret="s" * 16)
            return stack.enter_context(server)

        first = start(1)
        with pytest.raises(zoolet.NoLeaderError, match="majority"):
            first.session(wait=0.05)
        assert (first.status().role, first.status().leader) == (zoolet.Role.LOOKING, None)
        writer, reader = start(2).session(), first.session()
        writer.create("/a", b"shared")
        reader.sync()
        assert reader.get("/a")[0] == b"shared"
        assert first.status().leader in (1, 2)


def test_a_session_is_connected_until_it_is_closed():
    with zoolet.Server.in_memory() as server:
        with server.session() as zk:
            assert zk.connected
        assert not zk.connected


def test_a_mistyped_setting_is_logged(caplog):
    zoolet.Server.in_memory(settings={"digest.hsah": "sha256"}).close()
    assert "digest.hash" in caplog.text

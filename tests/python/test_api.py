"""The Python package, within one process."""

import ast
import asyncio
import logging
import queue
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import kazoo.client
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
        (lambda zk: zk.set("/a", "text"), TypeError, "^value must be bytes, not str"),
        (lambda zk: zk.create("/b", 5), TypeError, "^value must be bytes-like, not int"),
        (lambda zk: zk.set(b"/a", b""), TypeError, "^path must be str, not bytes"),
        (lambda zk: zk.get("/\ud800"), ValueError, "^path must be"),
        (lambda zk: zk.set("/a", b"", "1"), TypeError, "^version must be an int"),
        (lambda zk: zk.set("/a", b"", 1 << 40), ValueError, "^version must be an int of 32 bits"),
        (lambda zk: zk.create("/b", ephemeral="no"), TypeError, "^ephemeral must be bool"),
        (lambda zk: zk.watch("/a", None), TypeError, "^callback must be callable"),
        (lambda zk: zk.get("/a", watch=True), TypeError, "^watch must be callable"),
        (lambda zk: zk.watch("/a", asyncio.sleep), TypeError, "needs an AsyncSession"),
        (lambda zk: zk.subscribe("/a", initial=True, after=1), ValueError, "only one of"),
        (lambda zk: zk.subscribe("/a", after=-1), ValueError, "^after must be"),
        (lambda zk: zk.delete("/a", 0, recursive=True), ValueError, "only one of"),
        (lambda zk: zk.update("/a", lambda old: "new"), TypeError, "^what change returns must"),
        (lambda zk: zk.update("/a", lambda old: 1 / 0), ZeroDivisionError, "division"),
        (lambda zk: zk.multi_read([("exists", "/a")]), ValueError, "^each of reads"),
        (lambda zk: zk.Lock("/l").acquire(timeout="1"), TypeError, "^timeout must be a number"),
        (lambda zk: zk.Election("/e").campaign("me"), TypeError, "^data must be bytes, not str"),
        (lambda zk: zk.transaction().check_held("/l"), TypeError, "^held must be a Held"),
        (lambda zk: zk.reconfigure(["a:1"]), TypeError, "^joining must be a mapping"),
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
    with zk.watch("/a", events.put, recursive=True) as watch:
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
        assert re.fullmatch(r"127\.0\.0\.1:[1-9]\d+", server.hosts)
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


def test_the_log_goes_through_logging(caplog, tmp_path):
    caplog.set_level(logging.INFO, "zoolet")
    with zoolet.Server(tmp_path, settings={"tiktime": 1}) as server:
        server.session().close()
    assert {(each.name, each.levelname) for each in caplog.records} == {
        ("zoolet", "INFO"),
        ("zoolet", "WARNING"),
    }
    assert {each.threadName for each in caplog.records} == {"zoolet-callbacks"}
    assert "tickTime" in server.warnings[0]


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: zoolet.Server(5), TypeError, "^directory must be str or os.PathLike"),
        (lambda: zoolet.Server("d", id="1"), TypeError, "^id must be an int"),
        (lambda: zoolet.Server("d", members={1: 2888}), TypeError, "address must be str"),
        (lambda: zoolet.Server.in_memory(listen=2181), TypeError, "^listen must be str"),
        (lambda: zoolet.Server.in_memory(settings=["a"]), TypeError, "^settings must be"),
        (lambda: zoolet.Server.in_memory().hosts, RuntimeError, "no client port"),
        (lambda: zoolet.Server.in_memory().secure_hosts, RuntimeError, "no TLS port"),
        (lambda: zoolet.connect(["a:1"]), TypeError, "^hosts must be str"),
        (lambda: zoolet.connect("127.0.0.1:port"), zoolet.BadArgumentsError, "connection string"),
    ],
)
def test_opening_names_what_is_wrong(make, error, words):
    with pytest.raises(error, match=words):
        make()


def test_connecting(server):
    server.session().create("/app", b"root")
    options = {
        "auth_data": [("digest", "ann:secret")],
        "default_acl": zoolet.security.CREATOR_ALL_ACL,
    }
    with zoolet.connect(f"{server.hosts}/app", 4, **options) as zk:
        assert (zk.get("/")[0], zk.timeout) == (b"root", 4)
        assert ("digest", "ann") in zk.who_am_i()
        assert zk.get_acls(zk.create("/a"))[0][0].id.scheme == "digest"
        assert repr(zk) == f"<Session {zk.id:#x} connected>"
    with pytest.raises(zoolet.BadConfigError, match="nonsense"):
        zoolet.connect(server.hosts, settings={"nonsense": 1})
    server.close()
    with pytest.raises(zoolet.NoLeaderError, match=server.hosts):
        zoolet.connect(server.hosts, wait=0.1)


def test_subtrees(zk):
    path, stat = zk.create("/a/b/c", b"x", makepath=True, include_data=True)
    assert (path, stat) == ("/a/b/c", zk.exists(path))
    assert hash(stat) == hash(zk.exists(path))
    zk.ensure_path("/a/d", zoolet.security.READ_ACL_UNSAFE)
    assert zk.get_acls("/a/d")[0] == zoolet.security.READ_ACL_UNSAFE
    zk.create("/a/e", ephemeral=True)
    assert [path for path, _ in zk.walk("/a")] == ["/a", "/a/b", "/a/d", "/a/e", "/a/b/c"]
    assert (zk.count_descendants("/a"), zk.get_ephemerals()) == (4, ["/a/e"])
    assert zk.get_children("/a/b", include_data=True) == (["c"], zk.exists("/a/b"))
    data, names, missing = zk.multi_read([("get", path), ("get_children", "/a/b"), ("get", "/no")])
    assert (data, names, type(missing)) == ((b"x", stat), ["c"], zoolet.NoNodeError)
    assert [zk.delete(path), zk.delete("/a", recursive=True), zk.exists("/a")] == [1, 4, None]


def test_update_tries_again_when_a_write_comes_between(zk):
    def append(old):
        if old == b"":
            zk.set("/a", b"other ")
        return old + b"mine"

    assert zk.update(zk.create("/a"), append) == (b"other mine", zk.exists("/a"))


def test_a_view_has_its_own_default_acl(zk):
    careful = zk.with_default_acl(zoolet.security.READ_ACL_UNSAFE)
    with careful.transaction() as transaction:
        transaction.create("/a")
    assert zk.get_acls("/a")[0] == careful.default_acl != zk.default_acl
    assert (careful.id, transaction.results) == (zk.id, ["/a"])


def test_every_public_name_has_a_stub_and_a_docstring():
    stub = ast.parse(Path(zoolet.__file__).with_name("_native.pyi").read_text())
    declared = {
        kind.name: {getattr(member, "name", "") for member in kind.body}
        for kind in stub.body
        if isinstance(kind, ast.ClassDef)
    }
    for name in set(zoolet.__all__) - {"__version__"}:
        assert getattr(zoolet, name).__doc__, name
    for name in set(declared) & set(zoolet.__all__):
        kind = getattr(zoolet, name)
        public = {member for member in dir(kind) if not member.startswith("_")}
        assert [member for member in public if not getattr(kind, member).__doc__] == []
        if name != "Server":
            assert public <= {m for base in kind.__mro__ for m in declared.get(base.__name__, ())}


def test_settings_carry_sasl(tmp_path):
    jaas = tmp_path / "jaas.conf"
    module = "org.apache.zookeeper.server.auth.DigestLoginModule"
    jaas.write_text(f'Server {{ {module} required user_ann="secret"; }};')
    settings = {"java.security.auth.login.config": jaas}
    with zoolet.Server.in_memory(listen="127.0.0.1:0", settings=settings) as server:
        ann = {"sasl.user": "ann", "sasl.password": "secret"}
        with zoolet.connect(server.hosts, settings=ann) as zk:
            assert ("sasl", "ann") in zk.who_am_i()
        with pytest.raises(zoolet.AuthFailedError):
            zoolet.connect(server.hosts, settings={**ann, "sasl.password": "wrong"})


def test_settings_carry_tls(tmp_path):
    store = tmp_path / "server.p12"
    options = [
        "-genkeypair",
        "-keyalg",
        "RSA",
        "-dname",
        "CN=localhost",
        "-storepass",
        "secret",
        "-keystore",
    ]
    subprocess.run(["keytool", *options, store], check=True, capture_output=True)
    settings = {
        "secureClientPort": 0,
        "secureClientPortAddress": "127.0.0.1",
        "ssl.keyStore.location": store,
        "ssl.keyStore.password": "secret",
        "ssl.clientAuth": "none",
    }
    with zoolet.Server.in_memory(settings=settings) as server:
        client = kazoo.client.KazooClient(server.secure_hosts, use_ssl=True, verify_certs=False)
        client.start()
        assert client.create("/a") == "/a"
        client.stop()

"""ZooKeeper servers of several releases, load for them, and what they hold afterwards."""

import random
import re
import shutil
import struct
import subprocess
from contextlib import ExitStack, closing, contextmanager, suppress

from benches.ensemble import BUILD, ZOOKEEPER_JARS, Ensemble, Program
from tests.ensemble import raw as wire
from tests.ensemble.raw import Raw, ints, long, sized
from tests.ensemble.support import BINARY, LIMIT, SETTINGS, Background, Cluster, until

CURRENT = "3.9.6"
GET_ACL, SET_ACL, AUTH = 6, 7, 100
SEQUENTIAL, CONTAINER, TTL = 2, 4, 5
HOUR_MS = 3_600_000
PATIENT = {"maxSessionTimeout": HOUR_MS}
SUPER_KEY = "DigestAuthenticationProvider.superDigest"


def zookeeper(release=CURRENT, charset="UTF-8"):
    jars = sorted(ZOOKEEPER_JARS.glob("*.jar"))
    if release != CURRENT:
        own = sorted((BUILD / "zookeeper-releases" / release).glob("*.jar"))
        assert own, f"ZooKeeper {release} is missing: run make test-import"
        jars = own + [jar for jar in jars if not jar.name.startswith("zookeeper-")]
    command = [
        *("java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"),
        f"-Dfile.encoding={charset}",
        f"-Dznode.container.checkIntervalMs={HOUR_MS}",
        "-Dzookeeper.jmx.log4j.disable=true",
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        *("-cp", ":".join(map(str, jars)), "org.apache.zookeeper.server.quorum.QuorumPeerMain"),
    ]
    settings = {
        "tickTime": 250,
        "initLimit": 100,
        "syncLimit": 100,
        "maxSessionTimeout": HOUR_MS,
        "admin.enableServer": "false",
        "extendedTypesEnabled": "true",
        "preAllocSize": 64,
        # A kill loses nothing that was written, synced or not.
        "forceSync": "no",
        SUPER_KEY: SETTINGS[SUPER_KEY],
    }
    return Program(f"ZooKeeper {release}", lambda member: [*command, member.config], settings)


def run_import(source, destination, *options):
    command = [BINARY, "import", source, destination, *options]
    return subprocess.run(command, capture_output=True, text=True, timeout=LIMIT, check=False)


def imported(source, destination, *options):
    """All that a successful import says."""
    done = run_import(source, destination, *options)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def refused(source, destination, *options):
    """What a refused import says. It must leave no trace."""
    done = run_import(source, destination, *options)
    assert done.returncode == 1, done.stdout + done.stderr
    assert not destination.exists()
    return done.stderr


def are_alike(*directories):
    command = [BINARY, "verify", *directories]
    return subprocess.run(command, timeout=LIMIT, check=False).returncode == 0


def contents(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def numbered(directory, kind):
    """The snapshots or the logs under a directory, oldest first."""
    return sorted(directory.glob(f"version-2/{kind}.*"), key=zxid_of)


def zxid_of(path):
    return int(path.name.split(".")[1], 16)


@contextmanager
def zoolet_from(source, *options, size=1, settings=PATIENT, start=True):
    """An ensemble whose first member has imported `source`, and whose others are empty."""
    cluster = Cluster(size, settings | {"join": "true"} if size > 1 else settings)
    try:
        cluster.report = imported(source, cluster.members[0].data, *options)
        yield cluster.__enter__() if start else cluster
    finally:
        cluster.finish()


def super_user(member):
    raw = Raw.when_serving(member, timeout=HOUR_MS)
    raw.socket.sendall(wire.request(AUTH, ints(0) + sized("digest") + sized("super:secret"), -4))
    assert raw.reply().error == 0
    return raw


def dump(member):
    """Each znode's data, Stat and ACL, as the very bytes that a client gets."""
    znodes, level = {}, ["/"]
    with super_user(member) as raw:
        while level:
            batch, level = level[:200], level[200:]
            asked = [
                wire.request(wire.GET, sized(path) + b"\0") + wire.request(GET_ACL, sized(path))
                for path in batch
            ]
            raw.socket.sendall(b"".join(asked))
            for path in batch:
                data, acl = raw.reply(), raw.reply()
                assert (data.error, acl.error) == (0, 0), path
                znodes[path] = (data.body, acl.body)
            for path in batch:
                if znodes[path][0][-12:-8] != ints(0):
                    level += [f"{path.rstrip('/')}/{name}" for name in raw.children(path)]
    return znodes


def dump_by_zookeeper(program, data, logs=None, settings=None):
    """What ZooKeeper makes of the whole log. Its first snapshot is the one that is not fuzzy."""
    with closing(Ensemble([program], settings)) as ensemble:
        (member,) = ensemble.members
        (member.data / "version-2").mkdir()
        first = [snapshot for snapshot in numbered(data, "snapshot") if zxid_of(snapshot) == 0]
        for file in first + numbered(logs or data, "log"):
            shutil.copy(file, member.data / "version-2")
        member.start()
        ensemble.leader()
        return dump(member)


def acl(*entries):
    items = [ints(perms) + sized(scheme) + sized(name) for perms, scheme, name in entries]
    return ints(len(items)) + b"".join(items)


OPEN = acl((31, "world", "anyone"))


def creation(path, data=b"", flags=0, access=OPEN):
    return sized(path) + (ints(-1) if data is None else sized(data)) + access + ints(flags)


def furnish(raw, extended=True):
    """One of each kind of znode, and a quota."""
    raw.set("/", b"the root has data too")
    raw.must(wire.CREATE, creation("/null", None))
    raw.create("/é名", bytes(range(256)))
    raw.create("/large", random.Random(1).randbytes(300_000))
    private = acl((31, "digest", "ann:c2VjcmV0"), (1, "ip", "10.0.0.1"))
    raw.must(wire.CREATE, creation("/private", b"hidden", access=private))
    for path in ["/queue", "/churn", "/zookeeper/quota/churn"]:
        raw.create(path)
    raw.create("/zookeeper/quota/churn/zookeeper_limits", b"count=100000,bytes=-1")
    raw.create("/zookeeper/quota/churn/zookeeper_stats", b"count=0,bytes=0")
    for _ in range(3):
        raw.create("/queue/", flags=SEQUENTIAL)
    raw.delete("/queue/0000000002")
    if extended:
        for name in ["unused", "used"]:
            raw.must(wire.CREATE_CONTAINER, creation(f"/{name}", flags=CONTAINER))
        raw.create("/used/child")
        raw.must(wire.CREATE_TTL, creation("/lasting", flags=TTL) + long(HOUR_MS))


def add_reapable(raw):
    """A container and a TTL znode whose time has come."""
    raw.must(wire.CREATE_CONTAINER, creation("/emptied", flags=CONTAINER))
    raw.create("/emptied/child")
    raw.delete("/emptied/child")
    raw.must(wire.CREATE_TTL, creation("/fleeting", flags=TTL) + long(1))


class Churn(Background):
    """Sessions that write at random over a few paths, many in vain, and close. It ends quietly when
    the server does."""

    def __init__(self, member, seed):
        self.member, self.random = member, random.Random(seed)
        super().__init__(self._session)

    def _session(self):
        with suppress(OSError), Raw(self.member, timeout=HOUR_MS) as raw:
            requests = [self._request() for _ in range(150)] + [(wire.CLOSE, b"")]
            raw.socket.sendall(b"".join(wire.request(*request) for request in requests))
            for _ in requests:
                raw.reply()

    def _path(self):
        return "/".join(["/churn", *self.random.choices("abcdef", k=self.random.randint(1, 3))])

    def _acl(self):
        # Ever new, so that some are set after a snapshot has listed the ACLs.
        user = f"user{self.random.randrange(10**6)}:c2VjcmV0"
        return self.random.choice([OPEN, acl((31, "world", "anyone"), (1, "digest", user))])

    def _write(self):
        data = self.random.choice([None, b"", self.random.randbytes(40)])
        flags = self.random.choice([0, 0, 0, wire.EPHEMERAL])
        return self.random.choice(
            [
                (wire.CREATE, creation(self._path(), data, flags, self._acl())),
                (wire.CREATE, creation("/queue/", data, flags | SEQUENTIAL)),
                (wire.DELETE, sized(self._path()) + ints(-1)),
                (wire.SET, sized(self._path()) + sized(data or b"") + ints(-1)),
            ]
        )

    def _request(self):
        kind = self.random.randrange(8)
        if kind == 0:
            return SET_ACL, sized(self._path()) + self._acl() + ints(-1)
        if kind <= 2:
            check = (wire.CHECK, sized("/churn") + ints(-1))
            return wire.MULTI, wire.multi(self._write(), check, self._write())
        return self._write()


def kill_under_load(members, extended=True, snapshots=6):
    """Kills the servers in the midst of writes, after the last of them has taken some snapshots.
    Gives a session that is still open and owns /mine."""
    with Raw.when_serving(members[0], timeout=HOUR_MS) as raw:
        furnish(raw, extended)
        raw.create("/mine", flags=wire.EPHEMERAL)
        # These come early in a snapshot, and hold it up while the others change.
        raw.create("/b")
        raw.create_all([f"/b/{number}" for number in range(3000)], b"ballast")
    goal = len(numbered(members[-1].data, "snapshot")) + snapshots
    with ExitStack() as stack:
        for seed in range(3):
            stack.enter_context(Churn(members[seed % len(members)], seed))
        until(lambda: len(numbered(members[-1].data, "snapshot")) >= goal, "snapshots")
        for member in members:
            member.kill()
    return raw


def check_move(release, scratch, settings=None, charset="UTF-8"):
    """The whole move of a lone server that was killed under load. Gives what the import said."""
    program, extended = zookeeper(release, charset), not release.startswith("3.4")
    with Ensemble([program], {"snapCount": 1500, "dataLogDir": "logs"} | (settings or {})) as old:
        (member,) = old.members
        client = kill_under_load([member], extended)
        data, logs = member.data, member.directory / "logs"
        expected = dump_by_zookeeper(program, data, logs, settings)
        before = contents(member.directory)
        with zoolet_from(data, "--log-dir", logs) as new:
            assert contents(member.directory) == before
            found = dump(new.members[0])
            if not extended:
                # 3.4 has no /zookeeper/config, so its parent has one more child here.
                del found["/zookeeper/config"], found["/zookeeper"], expected["/zookeeper"]
            assert found == expected
            check_resumes(new.members[0], client)
        check_older_snapshots(data, logs, scratch)
    return new.report


def check_resumes(member, client):
    session, password = client.session
    with Raw.when_serving(member, resume=(session, password[::-1])) as impostor:
        assert impostor.timeout == 0
    with Raw.when_serving(member, resume=client.session, seen=client.zxid) as raw:
        assert raw.session == client.session
        stat = raw.must(wire.EXISTS, sized("/mine") + b"\0")
        assert struct.unpack_from(">q", stat, 44) == (session,)
        raw.create("/after")
        assert raw.zxid >> 32 > client.zxid >> 32
        raw.must(wire.CLOSE)
    with Raw(member) as other:
        assert not other.exists("/mine")


def check_older_snapshots(data, logs, scratch):
    """Every snapshot leads to the same state, and some of them were fuzzy."""
    results, fuzzy = [], 0
    # The last may be unfinished.
    for snapshot in numbered(data, "snapshot")[:-1]:
        alone = scratch / f"only-{snapshot.name}"
        alone.mkdir()
        shutil.copy(snapshot, alone)
        results.append(scratch / f"from-{snapshot.name}")
        imported(alone, results[-1], "--log-dir", logs)
        unaided = run_import(alone, scratch / f"bare-{snapshot.name}", "--accept-incomplete-log")
        fuzzy += bool(re.search("a snapshot shows zxid .* which the log lacks", unaided.stderr))
    assert fuzzy > 0
    assert are_alike(*results)

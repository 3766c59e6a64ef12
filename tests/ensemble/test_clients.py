"""Stock clients at work."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from kazoo import exceptions
from kazoo.security import make_acl, make_digest_acl

from benches.ensemble import ZOOKEEPER_JARS, java

from . import raw
from .raw import Raw
from .support import LIMIT, SUPER, until


def test_kazoo_reads_on_one_server_what_it_wrote_on_another(shared, client, root):
    writer, reader = client(shared.members[0]), client(shared.members[1])
    writer.create(f"{root}/café", b"one", makepath=True)
    written = writer.set(f"{root}/café", b"two", version=0)
    reader.sync(root)
    assert reader.get(f"{root}/café") == (b"two", written)
    assert (written.version, written.dataLength) == (1, 3)
    assert reader.create(f"{root}/job-", sequence=True) == f"{root}/job-0000000001"
    for error, attempt in [
        (exceptions.BadVersionError, lambda: reader.set(f"{root}/café", b"", version=0)),
        (exceptions.NodeExistsError, lambda: reader.create(root)),
        (exceptions.NotEmptyError, lambda: reader.delete(root)),
        (exceptions.NoNodeError, lambda: reader.get(f"{root}/absent")),
    ]:
        with pytest.raises(error):
            attempt()
    reader.delete(root, recursive=True)
    writer.sync("/")
    assert writer.exists(root) is None


def test_kazoos_lock_excludes_clients_of_other_servers(shared, client, root):
    clients = [client(member) for member in shared.members]
    clients[0].create(root, b"0")

    def count(zk):
        for _ in range(15):
            with zk.Lock(f"{root}/lock"):
                zk.set(root, b"%d" % (int(zk.get(root)[0]) + 1))

    with ThreadPoolExecutor() as pool:
        list(pool.map(count, clients, timeout=LIMIT))
    clients[0].sync(root)
    assert clients[0].get(root)[0] == b"45"


def test_the_java_command_line(shared, client, root):
    assert ZOOKEEPER_JARS.exists(), "run make build/zookeeper/ready"
    script = f"""create {root} first
        addWatch -m PERSISTENT_RECURSIVE {root}
        create -s {root}/job- queued
        create -e {root}/mine
        create -c {root}/box
        create -t 600000 {root}/lease
        set {root} second
        sync {root}
        get -s {root}
        ls {root}
        getAllChildrenNumber {root}
        getEphemerals {root}
        addauth digest ann:pass
        whoami
        setAcl {root}/lease auth::cdrwa
        getAcl {root}/lease
        config
        delete {root}/box
        quit
    """
    command = [*java("org.apache.zookeeper.ZooKeeperMain"), "-server", shared.addresses()]
    done = subprocess.run(
        command, input=script, capture_output=True, text=True, timeout=LIMIT, check=True
    )
    output = done.stdout + done.stderr
    lines = output.splitlines()
    for line in ["second", "dataVersion = 1", "[box, job-0000000000, lease, mine]", "4"]:
        assert line in lines, output
    for text in [f"[{root}/mine]", "digest: ann", "'digest,'ann:", "server.3="]:
        assert text in output, output
    assert f"type:NodeDataChanged path:{root}" in output
    zk = client(shared.members[0])
    zk.sync(root)
    assert sorted(zk.get_children(root)) == ["job-0000000000", "lease"]


def test_a_container_goes_after_its_last_child_and_a_ttl_node_after_its_time(shared, root):
    with Raw(shared.followers()[0]) as zk:
        zk.create(root)
        for name in ["used", "unused", "full"]:
            zk.must(raw.CREATE_CONTAINER, raw.creation(f"{root}/{name}", flags=4))
        zk.create_all([f"{root}/used/child", f"{root}/full/child"])
        zk.delete(f"{root}/used/child")
        for name, ttl in [("long", 600_000), ("short", 100)]:
            zk.must(raw.CREATE_TTL, raw.creation(f"{root}/{name}", flags=5) + raw.long(ttl))
        until(lambda: not {"used", "short"} & set(zk.children(root)))
        assert sorted(zk.children(root)) == ["full", "long", "unused"]


@pytest.mark.parametrize(
    ("acl", "owner_reads", "stranger_reads"),
    [
        (make_acl("world", "anyone", read=True), True, True),
        (make_acl("world", "anyone", write=True), False, False),
        (make_digest_acl("ann", "pass", read=True), True, False),
        (make_acl("auth", "", read=True), True, False),
        (make_acl("ip", "127.0.0.0/8", read=True), True, True),
        (make_acl("ip", "192.0.2.1", read=True), False, False),
    ],
)
def test_acl_schemes(shared, client, root, acl, owner_reads, stranger_reads):
    def reads(zk):
        zk.sync("/")
        try:
            return zk.get(root)[0] == b"guarded"
        except exceptions.NoAuthError:
            return False

    owner = client(shared.followers()[0], auth_data=[("digest", "ann:pass")])
    stranger = client(shared.followers()[1], auth_data=[("digest", "ann:guess")])
    owner.create(root, b"guarded", acl=[acl])
    assert (reads(owner), reads(stranger)) == (owner_reads, stranger_reads)
    with pytest.raises(exceptions.NoAuthError):
        stranger.set_acls(root, [make_acl("world", "anyone", all=True)])
    assert reads(client(shared.leader(), auth_data=SUPER))

"""Moving from ZooKeeper 3.9.6. `make test-import` does the same for other releases."""

from kazoo.client import KazooClient

from benches.ensemble import Ensemble
from tests.ensemble import raw as wire
from tests.ensemble.raw import Raw
from tests.ensemble.support import LIMIT, Cluster, children_on, until, until_logged

from .support import (
    CURRENT,
    PATIENT,
    SEQUENTIAL,
    check_move,
    check_resumes,
    dump,
    imported,
    numbered,
    refused,
    zookeeper,
    zoolet_from,
    zxid_of,
)


def test_a_server_killed_under_load(tmp_path):
    report = check_move(CURRENT, tmp_path, {"snapshot.compression.method": "snappy"})
    assert "They agree with ZooKeeper's own digest" in report
    packed = max(tmp_path.glob("only-*/*.snappy"), key=zxid_of)
    whole = packed.read_bytes()
    for damaged in [whole[:-1], whole[:18], whole[:20] + b"\xff" * 4 + whole[24:], whole[1:]]:
        packed.write_bytes(damaged)
        assert f'{packed.name}" at offset' in refused(packed.parent, tmp_path / "new")


def test_a_stock_client_lives_through_the_move():
    with Ensemble([zookeeper()], {"snapshot.compression.method": "gz"}) as old:
        (member,) = old.members
        retry = {"max_tries": -1, "max_delay": 0.2}
        zk = KazooClient(member.address, timeout=LIMIT, connection_retry=retry)
        zk.start(LIMIT)
        try:
            zk.create("/lock", b"held", ephemeral=True)
            session, before, states = zk.client_id, zk.get("/lock"), []
            zk.add_listener(states.append)
            member.kill()
            with zoolet_from(member.data, settings={"clientPort": member.port}, start=False) as new:
                assert "snapshot.0.gz" in new.report
                new.members[0].start()
                until(lambda: "CONNECTED" in states, "the client to come back")
                assert states == ["SUSPENDED", "CONNECTED"]
                assert (zk.client_id, zk.get("/lock")) == (session, before)
                zk.stop()
        finally:
            zk.stop()
            zk.close()


def test_imported_znodes_and_sessions_go_on_as_they_would_have(written):
    with zoolet_from(written[0]) as new, Raw(new.members[0]) as raw:
        assert "They agree with ZooKeeper's own digest" in new.report
        gone = ["/emptied", "/fleeting", "/abandoned"]
        until(lambda: not any(map(raw.exists, gone)), "reaping and expiry")
        assert all(map(raw.exists, ["/unused", "/used", "/lasting", "/mine"]))
        raw.delete("/used/child")
        until(lambda: not raw.exists("/used"), "the container to go")
        created = raw.must(wire.CREATE, wire.creation("/queue/", flags=SEQUENTIAL))
        assert created == wire.sized("/queue/0000000003")
        assert raw.call(wire.GET, wire.sized("/private") + b"\0").error == -102


def test_empty_members_take_on_the_import(written):
    source, client = written
    with zoolet_from(source, size=3) as new:
        check_resumes(new.members[2], client)
        with Raw(new.members[1]) as raw:
            until(lambda: not raw.exists("/abandoned"), "a session to expire")
            assert raw.get("/zookeeper/config").count(b"server.") == 3
        new.restart()
        dumps = [dump(member) for member in new.members]
        assert dumps[0] == dumps[1] == dumps[2]
        assert "/é名" in dumps[0]


def test_an_ensemble_founded_empty_never_overwrites_an_import(written):
    cluster = Cluster(3, PATIENT)
    try:
        seed, *empty = cluster.members
        imported(written[0], seed.data)
        for member in empty:
            member.start()
        with Raw.when_serving(cluster.leader()) as raw:
            raw.create("/usurper")
        seed.start()
        until_logged(seed, "holds the data of another ensemble")
        assert seed.mode() is None
        for member in empty:
            member.kill()
        for member in empty:
            for path in member.data.iterdir():
                if path.name != "myid":
                    path.unlink()
            member.amend({"join": "true"})
            member.start()
        cluster.leader()
        names = children_on(empty[0], "/")
        assert "private" in names and "usurper" not in names
    finally:
        cluster.finish()


def test_new_zxids_are_above_any_epoch_that_zookeeper_had_accepted(source):
    (numbered(source, "log")[0].parent / "acceptedEpoch").write_text("5000")
    with zoolet_from(source) as new, Raw(new.members[0]) as raw:
        raw.create("/after")
        assert raw.zxid >> 32 > 5000


def test_a_snapshot_named_for_the_start_of_an_epoch(source):
    """A new leader takes one, and its name is the zxid of no transaction."""
    newest = numbered(source, "snapshot")[-1]
    newest.rename(newest.with_name("snapshot.700000000"))
    with zoolet_from(source, size=3) as new:
        assert "up to zxid 0x700000000" in new.report
        new.restart()
        assert all("private" in children_on(member, "/") for member in new.members)


def test_a_destination_with_its_own_id_and_log_directory(written):
    cluster = Cluster(3, {"join": "true"})
    try:
        seed = cluster.members[2]
        logs = seed.directory / "logs"
        seed.amend({"dataDir": seed.data, "dataLogDir": logs})
        assert "Start server 3" in imported(written[0], seed.config)
        assert [path.name[:7] for path in logs.iterdir()] == ["journal"]
        with cluster:
            assert "private" in children_on(cluster.members[0], "/")
    finally:
        cluster.finish()

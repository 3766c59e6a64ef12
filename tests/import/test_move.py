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
    zookeeper,
    zoolet_from,
)


def test_a_server_killed_under_load(tmp_path):
    report = check_move(CURRENT, tmp_path, {"snapshot.compression.method": "snappy"})
    assert ".snappy" in report
    assert "They agree with ZooKeeper's own digest" in report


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

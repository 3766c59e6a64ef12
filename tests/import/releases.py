"""Other releases and settings, and whole ensembles. `make test-import` runs these."""

import pytest

from benches.ensemble import Ensemble
from tests.ensemble.raw import Raw
from tests.ensemble.support import Cluster

from .support import (
    CURRENT,
    PATIENT,
    check_move,
    check_resumes,
    dump,
    dump_by_zookeeper,
    imported,
    kill_under_load,
    numbered,
    zookeeper,
    zoolet_from,
)

COMPRESSION = "snapshot.compression.method"


@pytest.mark.parametrize(
    ("release", "settings", "charset", "has_digest"),
    [
        ("3.4.14", {}, "UTF-8", False),
        ("3.5.10", {}, "UTF-8", False),
        ("3.6.4", {COMPRESSION: "snappy"}, "ISO-8859-1", True),
        ("debian-3.8", {}, "US-ASCII", True),
        ("debian-3.8", {COMPRESSION: "gz"}, "UTF-8", True),
        (CURRENT, {}, "UTF-8", True),
        (CURRENT, {"digest.enabled": "false"}, "UTF-8", False),
    ],
)
def test_a_server_killed_under_load(tmp_path, release, settings, charset, has_digest):
    report = check_move(release, tmp_path, settings, charset)
    assert ("They agree with ZooKeeper's own digest" in report) == has_digest


def test_a_server_of_3_4_that_has_no_snapshot():
    with Ensemble([zookeeper("3.4.14")]) as old:
        (member,) = old.members
        with Raw(member) as raw:
            raw.create("/early", b"value")
        expected = dump(member)
        member.kill()
        for snapshot in numbered(member.data, "snapshot"):
            snapshot.unlink()
        with zoolet_from(member.data) as new:
            assert "no snapshot" in new.report
            assert dump(new.members[0])["/early"] == expected["/early"]


def ordinary(znodes):
    return {path: znodes[path] for path in znodes.keys() - {"/zookeeper", "/zookeeper/config"}}


@pytest.mark.parametrize("release", ["3.4.14", "debian-3.8", CURRENT])
def test_an_ensemble_killed_under_load(release, tmp_path):
    program = zookeeper(release)
    with Ensemble(program, {"snapCount": 1500}) as old:
        # So that the logs span epochs.
        with Raw.when_serving(old.leader()) as raw:
            raw.create("/first-epoch")
        deposed = old.leader()
        deposed.kill()
        old.leader()
        deposed.start()
        leader = old.leader()
        client = kill_under_load([*old.followers(), leader], extended=release != "3.4.14")
        expected = dump_by_zookeeper(program, leader.data)
        with zoolet_from(leader.data, size=3) as new:
            assert ("They agree" in new.report) == (release != "3.4.14")
            for member in new.members:
                assert ordinary(dump(member)) == ordinary(expected)
            with Raw(new.members[0]) as raw:
                members = raw.get("/zookeeper/config").decode()
            assert all(member.peer_address in members for member in new.members)
            check_resumes(new.members[1], client)


def test_an_idle_ensemble_in_a_new_epoch_with_every_member_imported():
    with Ensemble(zookeeper()) as old:
        with Raw.when_serving(old.leader()) as raw:
            raw.create("/kept", b"value")
        for _ in range(2):
            deposed = old.leader()
            deposed.kill()
            old.leader()
            deposed.start()
        old.leader()
        for member in old.members:
            member.kill()
        new = Cluster(3, PATIENT)
        try:
            for theirs, ours in zip(old.members, new.members, strict=True):
                print(imported(theirs.data, ours.data))
            new.__enter__()
            for member in new.members:
                with Raw(member) as raw:
                    assert raw.get("/kept") == b"value"
        finally:
            new.finish()

"""Status, server events, reconfiguration, recovery, and Apache ZooKeeper."""

import http.client
import queue

import pytest

import zoolet
from benches.ensemble import Ensemble, free_port, zookeeper


def test_the_status_of_a_lone_server():
    settings = {"digest.mode": "online", "digest.hash": "crc32"}
    with zoolet.Server.in_memory(settings=settings) as server, server.session():
        status = server.status()
    assert (status.votes, status.is_serving, status.members) == (True, True, [])
    assert status.digest_mode is zoolet.DigestMode.ONLINE
    assert status.digest_hash is zoolet.DigestHash.CRC32
    assert (status.divergences, status.repairs) == (0, 0)
    assert not server.status().is_serving
    with pytest.raises(zoolet.ConnectionClosedError):
        server.add_listener(print)


def test_an_ensemble_grows_shrinks_and_is_recovered(tmp_path):
    members = {id: f"127.0.0.1:{free_port()}" for id in (1, 2)}
    alone = {"id": 1, "members": {1: members[1]}, "settings": {"reconfigEnabled": True}}
    events = queue.SimpleQueue()
    with (
        zoolet.Server(tmp_path / "1", **alone) as first,
        first.session() as zk,
        zoolet.Server(tmp_path / "2", id=2, members=members, settings={"join": True}) as second,
    ):
        zk.create("/kept")
        second.session().close()
        second.add_listener(events.put)
        with pytest.raises(zoolet.BadArgumentsError, match="voter"):
            first.reconfigure(leaving=[1])
        first.reconfigure({2: f"{members[2]}:observer"})
        listed = [(each.id, each.peer_address, each.observer) for each in first.status().members]
        assert listed == [(1, members[1], False), (2, members[2], True)]
        first.reconfigure(leaving=[2])
        assert len(first.status().members) == 1

        with pytest.raises(zoolet.NoAuthError):
            zk.reconfigure({2: members[2]})
        first.reconfigure({2: members[2]})
        event = next(event for event in iter(events.get, None) if event.role == "follower")
        assert (event.kind, event.leader, event.failure) == ("role_changed", 1, None)
        assert repr(event) == "<ServerEvent role_changed follower leader=1>"
        zxid = first.status().zxid
        zk.close()

    # The second voter is lost, and with it the majority.
    assert zoolet.Server.recover(tmp_path / "1", **alone) >= zxid
    with zoolet.Server(tmp_path / "1", **alone) as first, first.session() as zk:
        assert zk.exists("/kept")
        assert [member.id for member in first.status().members] == [1]


def test_recovery_from_a_file_needs_a_stopped_server_with_data(tmp_path):
    file = tmp_path / "zoo.cfg"
    file.write_text(f"dataDir={tmp_path / 'data'}\n")
    with pytest.raises(zoolet.BadConfigError, match="holds no data"):
        zoolet.Server.recover_from_config(file)
    with zoolet.Server(tmp_path / "data") as server, server.session() as zk:
        zxid = zk.exists(zk.create("/a")).czxid
        with pytest.raises(zoolet.DirectoryLockedError):
            zoolet.Server.recover_from_config(file)
    assert zoolet.Server.recover_from_config(file) >= zxid


def test_the_http_port(server):
    with pytest.raises(RuntimeError, match="no HTTP port"):
        _ = server.http_address
    with zoolet.Server.in_memory(settings={"admin.serverPort": 0}) as other, other.session():
        connection = http.client.HTTPConnection(other.http_address)
        connection.request("GET", "/metrics")
        assert b"# TYPE" in connection.getresponse().read()
        connection.close()


def test_a_session_with_apache_zookeeper():
    with Ensemble([zookeeper()]) as theirs, zoolet.connect(theirs.addresses()) as zk:
        _path, stat = zk.create("/a", b"whole", include_data=True)
        assert zk.get("/a") == (b"whole", stat)
        with pytest.raises(zoolet.UnimplementedError, match="needs Zoolet"):
            zk.subscribe("/a")

"""What particular clients and tools depend on."""

import pytest
from kazoo import exceptions

from . import raw
from .raw import Raw
from .support import until


@pytest.mark.parametrize(("flag", "length"), [(b"", 36), (b"\0", 37)])
def test_the_read_only_byte_is_answered_only_if_sent(shared, flag, length):
    with Raw(shared.members[0], flag=flag) as zk:
        assert len(zk.grant) == length
        assert zk.exists("/")


def test_requests_may_follow_the_connect_request_at_once(shared, root):
    with Raw(shared.followers()[0], wait=False) as zk:
        zk.send(raw.CREATE, raw.creation(root))
        zk.send(raw.EXISTS, raw.sized(root) + b"\0")
        zk.send(raw.CLOSE)
        zk.take_grant()
        assert [zk.reply().error for _ in range(3)] == [0, 0, 0]
        assert raw.rest(zk.socket) == b""


@pytest.mark.parametrize("opcode", [999, raw.CHECK])
def test_an_unknown_opcode_or_a_lone_check_is_refused(shared, opcode):
    with Raw(shared.members[0]) as zk:
        assert zk.call(opcode, raw.sized("/") + raw.ints(-1)).error == raw.UNIMPLEMENTED
        assert raw.rest(zk.socket) == b""


def test_a_multi_with_an_unsupported_part_does_nothing(shared, root):
    with Raw(shared.members[0]) as zk:
        parts = (raw.CREATE, raw.creation(root)), (raw.SYNC, raw.sized("/"))
        assert zk.call(raw.MULTI, raw.multi(*parts)).error == raw.MARSHALLING
        assert not zk.exists(root)


def test_create2_gives_a_stat_also_in_a_multi(shared, root):
    with Raw(shared.members[0]) as zk:
        created = zk.call(raw.CREATE2, raw.creation(root))
        assert created.body[: -raw.STAT_BYTES] == raw.sized(root)
        assert created.body[-raw.STAT_BYTES :].startswith(raw.long(created.zxid))
        reply = zk.call(raw.MULTI, raw.multi((raw.CREATE2, raw.creation(f"{root}/a"))))
        start = raw.ints(raw.CREATE2) + b"\0" + raw.ints(0) + raw.sized(f"{root}/a")
        assert reply.body.startswith(start + raw.long(reply.zxid))
        assert reply.body[len(start) + raw.STAT_BYTES :] == raw.multi()


def test_a_multi_fenced_as_kafka_does_it_reports_each_part(shared, client, root):
    zk = client(shared.followers()[0])
    zk.create(root)
    fenced = zk.transaction()
    fenced.create(f"{root}/a-", sequence=True)
    fenced.check(root, 7)
    fenced.set_data(root, b"late")
    assert [type(result) for result in fenced.commit()] == [
        exceptions.RolledBackError,
        exceptions.BadVersionError,
        exceptions.RuntimeInconsistency,
    ]
    assert zk.create(f"{root}/a-", sequence=True) == f"{root}/a-0000000000"


def test_the_config_node_names_client_ports_as_curator_expects(cluster, client):
    ensemble = cluster(start=False)
    lines = {
        f"server.{member.id}": f"{member.peer_address}:participant;{member.address}"
        for member in ensemble.members
    }
    for member in ensemble.members:
        member.amend(lines)
        member.start()
    data, stat = client(ensemble.leader()).get("/zookeeper/config")
    assert dict(line.split("=") for line in data.decode().splitlines()) == lines | {
        "version": f"{stat.mzxid:x}"
    }


def test_containers_and_ttl_znodes_are_reaped_with_the_default_settings(cluster):
    ensemble = cluster(1, start=False)
    (member,) = ensemble.members
    member.configure([member], {})
    member.start()
    with Raw.when_serving(member) as zk:
        for path in ("/used", "/unused"):
            zk.must(raw.CREATE_CONTAINER, raw.creation(path, flags=4))
        zk.create("/used/child")
        zk.delete("/used/child")
        zk.must(raw.CREATE_TTL, raw.creation("/brief", flags=5) + raw.long(1))
        zk.must(raw.CREATE_TTL, raw.creation("/lasting", flags=5) + raw.long(3_600_000))
        until(lambda: sorted(zk.children("/")) == ["lasting", "unused", "zookeeper"], "the reaper")

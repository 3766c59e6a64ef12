"""What broke real clients on other compatible servers, beyond test_compatibility.py."""

import socket

import pytest

from . import raw
from .raw import Raw
from .support import LIMIT, SUPER, children_on, until
from .test_membership import RECONFIG, reconfig

ROLLED_BACK, NOT_TRIED, BAD_VERSION = 0, -2, -103


def failed_part(code):
    return raw.ints(-1) + b"\0" + raw.ints(code, code)


def test_refused_requests_leave_nothing_to_replay(cluster):
    ensemble = cluster()
    unknown_part = raw.multi((raw.CREATE, raw.creation("/never")), (999, b""))
    lone_check = raw.sized("/") + raw.ints(-1)
    for member in ensemble.members:
        for opcode, body in [(999, b""), (raw.CHECK, lone_check), (raw.MULTI, unknown_part)]:
            with Raw.when_serving(member) as zk:
                assert zk.call(opcode, body).error in (raw.UNIMPLEMENTED, raw.MARSHALLING)
    with Raw(ensemble.leader()) as zk:
        zk.create("/after")
    ensemble.restart()
    for member in ensemble.members:
        assert children_on(member, "/") == {"after", "zookeeper"}


@pytest.mark.parametrize("in_multi", [False, True])
def test_a_ttl_is_honoured_and_what_follows_it_is_understood(shared, root, in_multi):
    brief = (raw.CREATE_TTL, raw.creation(f"{root}/brief", flags=5) + raw.long(1))
    plain = (raw.CREATE, raw.creation(f"{root}/plain", b"data"))
    requests = [(raw.MULTI, raw.multi(brief, plain))] if in_multi else [brief, plain]
    with Raw(shared.followers()[0]) as zk:
        zk.create(root)
        zk.socket.sendall(b"".join(raw.request(*each) for each in requests))
        replies = [zk.reply() for _ in requests]
        assert [reply.error for reply in replies] == [0] * len(requests)
        assert raw.sized(f"{root}/brief") in replies[0].body
        assert zk.get(f"{root}/plain") == b"data"
        until(lambda: zk.children(root) == ["plain"], "the TTL to run out")


@pytest.mark.parametrize(
    ("opcode", "flags", "ttl"),
    [(raw.CREATE, 5, b""), (raw.CREATE2, 6, b""), (raw.CREATE_TTL, 0, raw.long(1000))],
)
def test_half_a_ttl_is_refused_rather_than_dropped(shared, root, opcode, flags, ttl):
    with Raw(shared.followers()[0]) as zk:
        zk.create(root)
        reply = zk.call(opcode, raw.creation(f"{root}/a", flags=flags) + ttl)
        assert reply.error == raw.BAD_ARGUMENTS
        assert zk.children(root) == []


def test_kafkas_epoch_check_lets_only_the_present_controller_write(shared, root):
    def fenced(epoch, name):
        check = (raw.CHECK, raw.sized(root) + raw.ints(epoch))
        return zk.must(raw.MULTI, raw.multi(check, (raw.CREATE, raw.creation(f"{root}/{name}"))))

    with Raw(shared.followers()[0]) as zk:
        zk.create(root)
        zk.set(root, b"the next epoch")
        passed = [raw.ints(opcode) + b"\0" + raw.ints(0) for opcode in (raw.CHECK, raw.CREATE)]
        assert fenced(1, "new") == b"".join([*passed, raw.sized(f"{root}/new"), raw.multi()])
        # Kafka tells a lost epoch from a write that failed by which part has the code.
        assert fenced(0, "old") == failed_part(BAD_VERSION) + failed_part(NOT_TRIED) + raw.multi()
        assert (
            fenced(1, "no/a") == failed_part(ROLLED_BACK) + failed_part(raw.NO_NODE) + raw.multi()
        )
        assert zk.children(root) == ["new"]


def test_the_config_node_names_no_client_port_that_cannot_be_reached(cluster, client):
    """Curator adopts those that it finds, and reads them again when its watch fires."""

    def client_addresses(data):
        *servers, version = data.decode().splitlines()
        assert version.startswith("version=") and all(s.startswith("server.") for s in servers)
        addresses = {server.partition(";")[2] for server in servers} - {""}
        for address in addresses:
            host, _, port = address.rpartition(":")
            socket.create_connection((host, int(port)), LIMIT).close()
        return addresses

    ensemble = cluster(3, RECONFIG)
    stays, leaves = ensemble.followers()
    zk, events = client(stays), []
    found = client_addresses(zk.get("/zookeeper/config", watch=events.append)[0])
    # With only some, Curator would give up the rest of the servers that it was told of.
    assert found in (set(), {member.address for member in ensemble.members})

    staying = [stays, ensemble.leader()]
    lines = [f"server.{each.id}={each.peer_address}:participant;{each.address}" for each in staying]
    reconfig(client(stays, auth_data=SUPER), lines, [leaves])
    assert until(lambda: events)[0].type == "CHANGED"
    assert client_addresses(zk.get("/zookeeper/config")[0]) == {each.address for each in staying}

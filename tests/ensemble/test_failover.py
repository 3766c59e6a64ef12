"""Servers that are killed, frozen or asked to stop."""

import contextlib
import itertools
import signal

import pytest

from . import raw
from .raw import Raw
from .support import Background, Writer, children_on, fill, until


@pytest.mark.parametrize("size", [1, 3, 5, 7])
def test_an_ensemble_serves_just_while_it_has_a_majority(cluster, size):
    ensemble = cluster(size)
    names = fill(ensemble.members[0], "/a", 10)
    for _ in range(size // 2):
        ensemble.leader().kill()
    later = fill(ensemble.leader(), "/b", 10)
    ensemble.running()[0].kill()
    until(lambda: not any(member.mode() for member in ensemble.running()))
    for member in ensemble.members:
        if member.process is None:
            member.start()
    for member in ensemble.members:
        assert (children_on(member, "/a"), children_on(member, "/b")) == (names, later)


def test_every_acknowledged_write_survives_killing_all_servers(cluster):
    ensemble = cluster(3, {"snapSizeLimitInKb": 64})
    acknowledged, numbers = set(), itertools.count()

    def write(zk):
        names = [f"n{next(numbers)}" for _ in range(20)]
        with contextlib.suppress(ConnectionError):
            for name in names:
                zk.send(raw.CREATE, raw.creation(f"/{name}", bytes(200)))
            for name in names:
                assert zk.reply().error == 0
                acknowledged.add(name)

    for _ in range(3):
        with contextlib.ExitStack() as stack:
            clients = [stack.enter_context(Raw(member)) for member in ensemble.members]
            loads = [
                stack.enter_context(Background(lambda zk=zk: write(zk), 0.001)) for zk in clients
            ]
            for load in loads:
                load.advance()
            ensemble.restart()
        held = [children_on(member, "/") for member in ensemble.members]
        assert acknowledged <= held[0] == held[1] == held[2]
    assert len(acknowledged) >= 3 * 3 * 20 * 20


@pytest.mark.parametrize("fault", ["killed", "frozen"])
def test_a_client_of_a_follower_does_not_notice_an_election(cluster, client, fault):
    ensemble = cluster()
    follower, leader = ensemble.followers()[0], ensemble.leader()
    zk, events = client(follower), []
    zk.exists("/watched", watch=events.append)
    with Writer(zk) as writer:
        writer.advance()
        leader.kill() if fault == "killed" else leader.send_signal(signal.SIGSTOP)
        writer.advance()
        assert ensemble.leader() is not leader
        leader.start() if fault == "killed" else leader.send_signal(signal.SIGCONT)
        ensemble.leader()
        writer.advance()
    writer.check(ensemble.members)
    zk.create("/watched")
    assert until(lambda: events)[0].type == "CREATED"


def test_a_follower_that_restarts_does_not_unseat_the_leader(cluster):
    ensemble = cluster(3, {"electionTimeoutMs": 5000})
    follower = ensemble.followers()[0]
    with Raw(ensemble.leader()) as zk:
        zk.create("/before")
        epoch = zk.zxid >> 32
        for _ in range(3):
            follower.kill()
            follower.start()
            assert "before" in children_on(follower, "/")
        zk.create("/after")
        assert zk.zxid >> 32 == epoch


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_server_asked_to_stop_exits_cleanly_and_frees_its_ports(cluster, number):
    ensemble = cluster()
    names = fill(ensemble.leader(), "/a", 10)
    for member in ensemble.members:
        with Raw.when_serving(member):
            assert member.kill(number) == 0
            member.start()
            ensemble.leader()
        assert children_on(member, "/a") == names
    # The last has no quorum left.
    assert [member.kill(number) for member in ensemble.members] == [0, 0, 0]

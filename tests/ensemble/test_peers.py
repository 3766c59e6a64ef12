"""Who is let in on the peer port, and by what address."""

import os
import socket

import pytest

from . import raw
from .support import children_on, fill, limit_file_size, log, until, until_logged


@pytest.mark.parametrize("host", ["::1", "localhost"])
def test_peers_and_clients_by_ipv6_and_by_name(cluster, client, host):
    ensemble = cluster(host=host)
    client(ensemble.followers()[0]).create("/a")
    leader = ensemble.leader()
    leader.kill()
    client(ensemble.followers()[0]).create("/b")
    leader.start()
    assert {"a", "b"} <= children_on(leader, "/")


@pytest.mark.parametrize("secret", [{"peerSecret": "quite another secret"}, {}])
def test_a_wrong_or_missing_secret_is_refused(cluster, secret):
    right = {"peerSecret": "the ensemble's own secret"}
    ensemble = cluster(start=False)
    *insiders, outsider = ensemble.members
    for member in ensemble.members:
        member.amend(secret if member is outsider else right)
        member.start()
    names = fill(insiders[0], "/a", 5)
    for member in ensemble.members:
        until_logged(member, "same peerSecret")
    assert outsider.mode() is None
    outsider.kill()
    outsider.amend(right)
    outsider.start()
    assert children_on(outsider, "/a") == names
    assert not any(right["peerSecret"] in log(member) for member in ensemble.members)


def test_a_server_of_another_ensemble_is_neither_followed_nor_overwritten(cluster):
    ours, theirs = cluster(), cluster()
    our_names = fill(ours.leader(), "/a", 5)
    # Theirs is the later history, which would win an election.
    theirs.restart()
    their_names = fill(theirs.leader(), "/a", 50)
    stranger, replaced = theirs.members[2], ours.members[2]
    assert children_on(stranger, "/a") == their_names
    for member in [*theirs.members, *ours.members]:
        member.kill()
    replaced.amend({"dataDir": stranger.data})
    for member in ours.members:
        member.start()
    until_logged(replaced, "another ensemble")
    for member in ours.members[:2]:
        assert children_on(member, "/a") == our_names
    assert replaced.mode() is None
    replaced.kill()
    for member in theirs.members[1:]:
        member.start()
    assert children_on(stranger, "/a") == their_names


def test_nonsense_on_the_peer_port_harms_nothing(cluster):
    ensemble = cluster()
    leader = ensemble.leader()
    with socket.create_connection((leader.host, leader.peer_port), timeout=60) as connection:
        connection.sendall(os.urandom(100))
        raw.rest(connection)
    until_logged(leader, "not a Zoolet server's peer port")
    assert fill(leader, "/a", 5) == children_on(ensemble.followers()[0], "/a")


def test_the_client_port_given_as_a_peer_port_is_reported(cluster):
    ensemble = cluster(start=False)
    first, second, _ = ensemble.members
    first.amend({"server.2": second.address})
    second.amend({"server.1": first.address})
    first.start()
    second.start()
    until(lambda: f"cannot reach server 2 at {second.address}" in log(first))


def test_a_server_that_hangs_up_on_its_peers_does_not_fill_their_logs(cluster):
    ensemble = cluster()
    (full, healthy), leader = ensemble.followers(), ensemble.leader()
    limit_file_size(full, 100_000)
    fill(leader, "/a", 1, size=200_000)
    # It tries its disk again after ever longer pauses, and in between it wants no links.
    until(lambda: log(full).count("started again from disk") >= 7)
    assert log(healthy).count("lost the link") < 30

"""Observers, and changes of membership while serving."""

import pytest
from kazoo import exceptions

from benches.ensemble import HOST, free_port

from .support import SUPER, Writer, children_on, fill, until

RECONFIG = {"reconfigEnabled": "true"}


def line(member, role="participant"):
    return f"server.{member.id}={member.peer_address}:{role}"


def reconfig(zk, joining=(), leaving=()):
    """Gives the new lines. A server that has only just started may not be in step at once."""

    def attempt():
        try:
            gone = ",".join(str(member.id) for member in leaving)
            return zk.reconfig(",".join(joining) or None, gone or None, None)
        except exceptions.NewConfigNoQuorumError:
            return None

    return until(attempt)[0].decode().splitlines()[:-1]


def until_mode(member, *modes):
    until(lambda: member.mode() in modes, f"server {member.id} to be one of {modes}")


def test_an_observer_serves_but_makes_no_quorum(cluster):
    ensemble = cluster(4, start=False)
    *voters, observer = ensemble.members
    for member in ensemble.members:
        member.amend({"server.4": f"{observer.peer_address}:observer"})
        member.start()
    until_mode(observer, "observer")
    ensemble.leader().kill()
    names = fill(observer, "/a", 10)
    survivors = [member for member in voters if member.process]
    assert children_on(survivors[0], "/a") == names
    survivors[0].kill()
    until(lambda: survivors[1].mode() is None and observer.mode() is None)


def test_reconfig_needs_the_setting(shared, client):
    with pytest.raises(exceptions.ZookeeperError) as refused:
        client(shared.leader(), auth_data=SUPER).reconfig(None, "3", None)
    assert refused.value.code == -123


def test_a_bad_reconfig_changes_nothing(cluster, client):
    ensemble = cluster(3, RECONFIG)
    admin = client(ensemble.followers()[0], auth_data=SUPER)
    before = admin.get("/zookeeper/config")
    with pytest.raises(exceptions.NoAuthError):
        client(ensemble.leader()).reconfig(None, "3", None)
    with pytest.raises(exceptions.BadVersionError):
        admin.reconfig(None, "3", None, from_config=12345)
    for joining, leaving in [("server.4=nonsense", None), (None, "1,2,3")]:
        with pytest.raises(exceptions.BadArgumentsError):
            admin.reconfig(joining, leaving, None)
    absent = ",".join(f"server.{number}={HOST}:{free_port()}" for number in (8, 9))
    with pytest.raises(exceptions.NewConfigNoQuorumError):
        admin.reconfig(absent, "1,2", None)
    assert admin.get("/zookeeper/config") == before


def test_add_promote_and_remove_while_serving(cluster, client):
    ensemble = cluster(3, RECONFIG | {"snapSizeLimitInKb": 64})
    (stays, leaves), leader = ensemble.followers(), ensemble.leader()
    names = fill(leader, "/a", 500)
    admin, events = client(stays, auth_data=SUPER), []
    admin.get("/zookeeper/config", watch=events.append)
    with Writer(client(stays)) as writer:
        new = ensemble.newcomer()
        assert line(new, "observer") in reconfig(admin, [line(new, "observer")])
        until_mode(new, "observer")
        assert until(lambda: events)[0].type == "CHANGED"
        writer.advance()
        assert line(new) in reconfig(admin, [line(new)])
        until_mode(new, "follower", "leader")
        assert set(reconfig(admin, leaving=[leaves])) == set(map(line, [stays, leader, new]))
        leaves.kill()
        # Of the founders, one is left: the newcomer's vote must count.
        leader.kill()
        writer.advance()
    writer.check([stays, new])
    ensemble.restart()
    assert children_on(new, "/a") == names


@pytest.mark.parametrize("whom", ["follower", "leader"])
def test_replace_a_server_in_one_step(cluster, client, whom):
    ensemble = cluster(3, RECONFIG)
    (stays, follower), leader = ensemble.followers(), ensemble.leader()
    leaves, other = (leader, follower) if whom == "leader" else (follower, leader)
    admin = client(stays, auth_data=SUPER)
    with Writer(client(stays)) as writer:
        new = ensemble.newcomer()
        assert set(reconfig(admin, [line(new)], [leaves])) == set(map(line, [stays, other, new]))
        writer.advance()
        until(lambda: leaves.mode() not in ("leader", "follower"))
        leaves.kill()
        children_on(new, "/")
        other.kill()
        writer.advance()
    writer.check([stays, new])


def test_the_leader_becomes_an_observer(cluster, client):
    ensemble = cluster(3, RECONFIG)
    leader = ensemble.leader()
    with Writer(client(leader)) as writer:
        reconfig(client(leader, auth_data=SUPER), [line(leader, "observer")])
        until_mode(leader, "observer")
        writer.advance()
    writer.check(ensemble.members)


def test_one_server_grows_to_three(cluster, client):
    ensemble = cluster(1, RECONFIG)
    first = ensemble.leader()
    with Writer(client(first)) as writer:
        writer.advance()
        added = [ensemble.newcomer(), ensemble.newcomer()]
        lines = reconfig(client(first, auth_data=SUPER), [line(member) for member in added])
        assert lines == [line(member) for member in ensemble.members]
        writer.advance()
    writer.check(ensemble.members)
    first.kill()
    names = fill(added[0], "/a", 5)
    # Its zoo.cfg still names itself alone.
    first.start()
    assert children_on(first, "/a") == names

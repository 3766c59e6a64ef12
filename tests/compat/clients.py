"""Client libraries at work through rolling restarts.

The Java, C and crate programs keep the same ledger, under a chroot. Each first makes an ephemeral
/alive, a /private that needs its password, and a watch for /signal. Each `step` reads /count with
a watch, raises it by version and adds to /entries in one multi, awaits the event, and reads the
entry and /private back. It repeats whatever loses its connection, so a multi may get BadVersion,
but only when repeated. `finish` awaits the watch on /signal, and gives the number of steps.
"""

import signal

import pytest
from kazoo.exceptions import NoAuthError

from tests.ensemble.raw import Raw
from tests.ensemble.support import SUPER, Background, children_on, until
from tests.ensemble.test_membership import reconfig


def work_through_restarts(ensemble, program):
    """Stops every server in turn, and then kills every one. Gives the number of steps made."""
    with Background(lambda: program.do("step")) as work:
        for ending in (signal.SIGTERM, signal.SIGKILL):
            # The leader goes first in one round, and last in the other.
            order = [ensemble.leader(), *ensemble.followers()]
            for member in order if ending == signal.SIGKILL else reversed(order):
                work.advance(10)
                member.kill(ending)
                work.advance(10)
                member.start()
                ensemble.leader()
        work.advance(10)
    return work.steps


@pytest.mark.parametrize("name", ["java", "c", "crate"])
def test_a_ledger_is_kept_through_rolling_restarts(cluster, client, run, name):
    ensemble = cluster()
    with Raw.when_serving(ensemble.leader()) as zk:
        zk.create_all(["/app", "/app/entries", "/app/lock"])
        zk.create("/app/count", b"0")
    program = run(name, f"{ensemble.addresses()}/app")
    steps = work_through_restarts(ensemble, program)

    zk = client(ensemble.leader())
    zk.create("/app/signal")
    assert program.ask("finish") == str(steps)
    data, stat = zk.get("/app/count")
    assert (int(data), stat.version) == (steps, steps)
    for member in ensemble.members:
        assert children_on(member, "/app/entries") == {f"{n:010}" for n in range(steps)}
    with pytest.raises(NoAuthError):
        zk.get("/app/private")


def test_curators_recipes_and_caches_work_through_rolling_restarts(cluster, client, run):
    ensemble = cluster()
    program = run("curator-work", ensemble.addresses())
    steps = work_through_restarts(ensemble, program)
    assert program.ask("finish") == str(steps)
    zk = client(ensemble.leader())
    assert [int(zk.get(f"/counts/{name}")[0]) for name in ("mutex", "semaphore")] == [2 * steps] * 2
    until(lambda: not zk.exists("/mutex"), "the mutex's container to be reaped")


def test_curators_ensemble_tracker_follows_the_members(cluster, client, run):
    def line(member):
        return f"{member.peer_address}:participant;{member.address}"

    def until_tracked(members):
        expected = {member.address for member in members}
        until(
            lambda: set(curator.ask("hosts").split(",")) == expected, f"Curator to use {expected}"
        )

    ensemble = cluster(3, {"reconfigEnabled": "true"}, start=False)
    first, second, third = ensemble.members
    for member in ensemble.members:
        member.amend({f"server.{each.id}": line(each) for each in ensemble.members})
        member.start()
    ensemble.leader()
    admin = client(second, auth_data=SUPER)
    curator = run("curator", first.address)
    until_tracked([first, second, third])
    curator.do("acquire", "lock", "/held")
    (claim,) = children_on(second, "/held")

    first.kill()
    curator.do("set", "/held", "elsewhere")
    fourth = ensemble.newcomer()
    reconfig(admin, [f"server.{fourth.id}={line(fourth)}"], [first])
    until_tracked([second, third, fourth])
    assert curator.ask("get", "/held") == "elsewhere"
    assert children_on(fourth, "/held") == {claim}

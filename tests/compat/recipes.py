"""Zoolet's recipes on one path with Curator's and kazoo's, as docs/recipes.md promises."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import pairwise

import pytest
from kazoo.exceptions import NoNodeError

from tests.ensemble.support import children_on, until

from .support import Program

ROUNDS = 200
PAIRS = [
    ("zoolet:lock", "curator:lock"),
    ("zoolet:lock", "kazoo:lock"),
    ("zoolet:election", "curator:lock"),
    ("zoolet:election", "kazoo:lock"),
    ("zoolet:temporary", "curator:lock"),
    ("zoolet:write", "curator:write"),
]


def both_ways(pairs):
    return [*pairs, *(pair[::-1] for pair in pairs)]


@pytest.fixture
def programs(shared):
    """Each on a server of its own."""
    with ExitStack() as stack:
        yield {
            name: stack.enter_context(closing(Program(name, member.address)))
            for name, member in zip(["zoolet", "curator", "kazoo"], shared.members, strict=True)
        }


def pick(programs, contender):
    name, kind = contender.split(":")
    return programs[name], kind


def at_once(work, items):
    with ThreadPoolExecutor(len(items)) as threads:
        return list(threads.map(work, items))


@pytest.mark.parametrize(
    "contenders", [*PAIRS, ("zoolet:lock", "curator:by-number", "kazoo:lock")], ids="+".join
)
def test_no_increment_under_a_shared_lock_is_lost(shared, client, programs, root, contenders):
    def count(contender):
        program, kind = pick(programs, contender)
        for _ in range(ROUNDS):
            program.do("acquire", kind, lock)
            value = int(program.ask("get", root))
            program.do("set", root, value + 1)
            turns.append(contender)
            program.do("release")

    zk, lock, turns = client(shared.leader()), f"{root}/lock", []
    zk.create(root, b"0")
    if "kazoo:lock" in contenders:
        # Curator would make it a container, which kazoo cannot cope with.
        zk.create(lock)
    at_once(count, contenders)
    zk.sync(root)
    assert int(zk.get(root)[0]) == ROUNDS * len(contenders)
    assert sum(a != b for a, b in pairwise(turns)) > ROUNDS / 2, "they did not contend"


@pytest.mark.parametrize(
    ("holder", "waiter"),
    both_ways([*PAIRS, ("zoolet:read", "curator:write"), ("zoolet:write", "curator:read")]),
)
def test_one_waits_until_the_other_releases(shared, programs, root, holder, waiter):
    (first, first_kind), (second, second_kind) = pick(programs, holder), pick(programs, waiter)
    first.do("acquire", first_kind, root)
    second.send("acquire", second_kind, root)
    until(lambda: len(children_on(shared.members[0], root)) == 2, "both claims")
    assert second.is_waiting()
    first.do("release")
    assert second.answer() == "ok"


def test_readers_share_with_curators(programs, root):
    programs["zoolet"].do("acquire", "read", root)
    programs["curator"].do("acquire", "read", root)
    programs["zoolet"].do("release")
    programs["zoolet"].do("acquire", "read", root)


def test_curators_own_driver_does_not_wait_for_kazoo(shared, programs, root):
    """Why the three need `by-number` to share one path, with any server."""
    programs["kazoo"].do("acquire", "lock", root)
    programs["curator"].do("acquire", "lock", root)
    assert len(children_on(shared.members[0], root)) == 2


def test_a_temporary_lock_takes_its_path_from_under_kazoo(shared, client, programs, root):
    zk = client(shared.members[0])
    theirs = zk.Lock(root, extra_lock_patterns=["-lock-"])
    programs["zoolet"].do("acquire", "temporary", root)
    assert not theirs.acquire(blocking=False)
    programs["zoolet"].do("release")
    until(lambda: not zk.exists(root), "the container to be reaped")
    with pytest.raises(NoNodeError):
        theirs.acquire()


@pytest.mark.parametrize("other", ["curator", "kazoo"])
def test_an_election_names_a_leader_of_another_library(programs, root, other):
    programs[other].do("acquire", "lock", root)
    programs["zoolet"].do("sync")
    assert programs["zoolet"].ask("leader", root) == other
    programs[other].do("release")
    programs["zoolet"].do("acquire", "election", root)
    programs["kazoo"].do("sync")
    assert programs["kazoo"].ask("leader", root) == "zoolet"


@pytest.mark.parametrize(
    ("keeper", "visitor"), both_ways([("zoolet", "curator"), ("zoolet", "kazoo")])
)
def test_a_barrier_holds_up_another_library(programs, root, keeper, visitor):
    keeper, visitor = programs[keeper], programs[visitor]
    keeper.do("raise", root)
    visitor.do("sync")
    visitor.send("pass", root)
    assert visitor.is_waiting()
    keeper.do("lower", root)
    assert visitor.answer() == "ok"
    keeper.do("raise", root)
    visitor.do("lower", root)
    keeper.do("pass", root)


@pytest.mark.parametrize("amount", [3, -3])
def test_a_counter_is_shared_with_kazoo(programs, root, amount):
    def count(name):
        return [int(programs[name].ask("add", root, amount)) for _ in range(ROUNDS)]

    ours, theirs = at_once(count, ["zoolet", "kazoo"])
    assert sorted(ours + theirs, key=abs) == [amount * (n + 1) for n in range(2 * ROUNDS)]

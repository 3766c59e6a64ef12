"""Locks and their kin, and the ensemble for tests."""

import gc
from concurrent.futures import ThreadPoolExecutor

import pytest
from kazoo.client import KazooClient

import zoolet


def test_threads_share_a_lock(zk):
    lock = zk.Lock("/lock", "me")
    zk.create("/count", b"0")

    def add(_):
        with lock as held:
            zk.set("/count", b"%d" % (int(zk.get("/count")[0]) + 1))
            return held.token

    with ThreadPoolExecutor(16) as pool:
        assert len(set(pool.map(add, range(48)))) == 48
    assert (zk.get("/count")[0], lock.is_acquired) == (b"48", False)


def test_a_lock_is_held_until_it_is_released_whatever_is_dropped(zk):
    zk.Lock("/dropped").acquire()
    gc.collect()
    assert zk.Lock("/dropped").acquire(blocking=False) is None
    with pytest.raises(zoolet.OperationTimeoutError):
        zk.Lock("/dropped").acquire(timeout=0.01)

    lock = zk.Lock("/lock", "me")
    held = lock.acquire()
    assert (repr(lock), zk.get(held.path)[0]) == ("<Lock '/lock' acquired>", b"me")
    assert not held.wait_lost(0.01)
    lock.release()
    assert (held.is_held, held.wait_lost(), zk.get_children("/lock")) == (False, True, [])
    with pytest.raises(RuntimeError, match="nothing to release"):
        lock.release()


def test_leaving_a_block_releases_only_what_it_acquired(zk):
    lock = zk.Lock("/lock")
    with lock as early:
        early.release()
        later = lock.acquire()
    assert later.is_held


def test_a_former_holder_is_fenced_off(zk):
    with zk.Lock("/lock", temporary=True) as held:
        zk.delete(held.path)
        assert held.wait_lost()
        with pytest.raises(zoolet.NoNodeError), zk.transaction() as transaction:
            transaction.check_held(held)
            transaction.create("/late")
    assert zk.exists("/late") is None


def test_readers_share_and_a_semaphore_counts(zk):
    read, write = zk.ReadLock("/table"), zk.WriteLock("/table")
    with read, read:
        assert not write.acquire(blocking=False)
    with write:
        assert not read.acquire(blocking=False)
    leases = zk.Semaphore("/uploads", max_leases=2)
    assert [bool(leases.acquire(False)) for _ in range(3)] == [True, True, False]


def test_an_election_and_a_group_tell_of_changes(zk):
    election, group = zk.Election("/election"), zk.Group("/group")
    leaders, lists = election.changes(), group.changes()
    assert (next(leaders), next(lists)) == (None, [])
    with election.campaign(b"ann") as held, group.join(b"bob"):
        assert next(leaders) == election.leader()
        assert repr(election.leader()) == f"<Participant data=b'ann' token={held.token}>"
        assert next(lists) == group.members()
        assert [member.data for member in group.members()] == [b"bob"]
    assert (next(leaders), next(lists)) == (None, [])
    zk.close()
    assert list(lists) == []


def test_barriers_and_counters(zk):
    barrier, counter = zk.Barrier("/gate"), zk.Counter("/count")
    barrier.create()
    assert not barrier.wait(0.01)
    barrier.remove()
    assert barrier.wait()
    rendezvous = zk.Rendezvous("/start", 3)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: rendezvous.meet(), range(3))) == [None] * 3
    with pytest.raises(zoolet.OperationTimeoutError):
        rendezvous.meet(0.01)
    assert (counter.add(), counter.add(-3), counter.get()) == (1, -2, -2)


def test_kazoo_lives_through_what_is_done_to_an_ensemble(zoolet_ensemble):
    ensemble = zoolet_ensemble
    first = ensemble.leader()
    others = [id for id in ensemble.ids if id != first]
    kazoo = KazooClient(ensemble.address(others[0]))
    kazoo.start()
    try:
        kazoo.create("/here", ephemeral=True)
        ensemble.stop(first)
        assert ensemble.leader() in others
        ensemble.restart(first)
        with ensemble.server(first).session() as zk:
            zk.sync()
            assert zk.exists("/here")
            ensemble.expire_session(kazoo.client_id[0])
            zk.sync()
            assert zk.exists("/here") is None
    finally:
        kazoo.stop()
        kazoo.close()


def test_a_call_timeout_says_that_the_outcome_is_unknown(zoolet_ensemble):
    with zoolet_ensemble.server(1).session() as zk:
        zoolet_ensemble.partition(1)
        with pytest.raises(zoolet.OperationTimeoutError) as raised:
            zk.with_call_timeout(0.05).create("/a")
        assert raised.value.outcome_unknown
        zoolet_ensemble.heal()
        zk.sync()
        assert zk.exists("/a")

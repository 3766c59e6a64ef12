"""Feeds, ZooKeeper's own watches, and a session's states."""

import gc
import queue
import threading
import time
import weakref
from itertools import islice

import pytest

import zoolet
from zoolet import EventKind, SessionState


def test_a_watch_stays_armed_when_its_handle_is_dropped(zk):
    events = queue.SimpleQueue()
    zk.watch("/a", events.put)
    gc.collect()
    zk.create("/a")
    zk.set_acls("/a", zoolet.security.READ_ACL_UNSAFE)
    assert [events.get().kind for _ in range(2)] == [EventKind.CREATED, EventKind.ACL_CHANGED]


def test_a_subscription_starts_with_the_state_and_resumes_after_a_zxid(zk):
    zk.create("/a", b"one")
    with zk.subscribe("/a", recursive=True, initial=True) as events:
        assert repr(events) == "<Subscription '/a'>"
        with zk.transaction() as transaction:
            transaction.set_data("/a", b"two")
            transaction.create("/a/b")
        seen = list(islice(events, 5))
        with pytest.raises(TimeoutError):
            events.receive(timeout=0.01)
    assert [event.kind for event in seen] == ["reset", "present", "listed", "changed", "created"]
    assert [event.is_checkpoint for event in seen] == [False, False, True, False, True]
    assert list(events) == []
    assert list(islice(zk.subscribe("/a", recursive=True, after=seen[2].zxid), 2)) == seen[3:]


def test_cancelling_ends_a_loop_on_another_thread(zk):
    events = zk.subscribe("/a")
    reader = threading.Thread(target=list, args=[events])
    reader.start()
    events.cancel()
    reader.join()
    with pytest.raises(zoolet.ConnectionClosedError):
        events.receive()


def test_one_shot_watches(zk):
    events = queue.SimpleQueue()
    assert zk.exists("/a", watch=events.put) is None
    zk.create("/a", b"one")
    assert zk.get("/a", events.put)[0] == b"one"
    assert zk.get_children("/a", events.put) == []
    for value in (b"two", b"three"):
        zk.set("/a", value)
    zk.create("/a/b")
    assert [events.get().kind for _ in range(3)] == ["created", "changed", "children_changed"]


def test_one_shot_watches_are_cancelled_by_path_and_callback(zk):
    kept, cancelled, done = [], [], threading.Event()
    for path in [zk.create(path) for path in ("/a", "/a/b", "/c")]:
        zk.get(path, kept.append)
        zk.exists(path, cancelled.append)
        zk.get_children(path, cancelled.append)
    zk.cancel_one_shots("/a", cancelled.append)
    zk.with_call_timeout(60).cancel_one_shots("/c")
    zk.exists("/last", lambda event: done.set())
    zk.delete("/a/b"), zk.delete("/a"), zk.delete("/c"), zk.create("/last")
    done.wait()
    assert [event.path for event in kept] == ["/a/b", "/a"]
    assert [event.path for event in cancelled] == ["/a/b", "/a/b"]


@pytest.mark.parametrize("ending", ["fires", "is cancelled", "is refused", "is closed"])
def test_a_one_shot_callback_is_let_go_of(zk, ending):
    def callback(event):
        zk.cancel_one_shots("/a")

    reference = weakref.ref(callback)
    if ending == "is refused":
        with pytest.raises(zoolet.NoNodeError):
            zk.get("/a", callback)
    else:
        zk.exists("/a", callback)
    del callback
    if ending == "fires":
        zk.create("/a")
    elif ending == "is cancelled":
        zk.cancel_one_shots("/a")
    elif ending == "is closed":
        zk.close()
    while reference():
        time.sleep(0.001)
        repr(zk)  # What Rust drops without the GIL is freed by the next call.


def test_watches_do_not_keep_a_dropped_session_open(server, zk):
    other = server.session()
    other.create("/a", ephemeral=True)
    other.watch("/b", print), other.exists("/b", print), other.add_listener(print)
    with zk.subscribe("/a") as events:
        reference = weakref.ref(other)
        del other
        assert (reference(), next(events).kind) == (None, "deleted")


@pytest.mark.parametrize(("recursive", "kind"), [(False, "children_changed"), (True, "created")])
def test_a_persistent_watch(zk, recursive, kind):
    events = queue.SimpleQueue()
    with zk.add_watch(zk.create("/a"), events.put, recursive=recursive):
        zk.create("/a/b")
        zk.create("/a/c")
        assert [events.get().kind for _ in range(2)] == [kind, kind]


def test_expiry_reaches_listeners_feeds_and_calls(server, zk):
    states, events = queue.SimpleQueue(), zk.subscribe("/a")
    zk.add_listener(states.put)
    assert zk.wait_connected()
    assert states.get() is SessionState.CONNECTED
    server.expire_session(zk.id)
    assert set(iter(states.get, SessionState.EXPIRED)) <= {SessionState.SUSPENDED}
    assert (zk.state, next(events).kind) == ("expired", EventKind.ENDED)
    for call in (lambda: next(events), lambda: zk.get("/")):
        with pytest.raises(zoolet.SessionExpiredError):
            call()
    with server.session() as other:
        pass
    assert other.state is SessionState.CLOSED

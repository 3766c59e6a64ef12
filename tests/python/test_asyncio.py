"""The asyncio twins."""

import asyncio
import contextvars
import functools
import gc
import selectors

import pytest

import zoolet
from benches.ensemble import free_port


def in_loop(test):
    """Also fails it if the loop has had anything to complain of."""

    async def checked(**fixtures):
        complaints = []
        asyncio.get_running_loop().set_exception_handler(lambda _, why: complaints.append(why))
        await test(**fixtures)
        gc.collect()
        assert complaints == []

    return functools.wraps(test)(lambda **fixtures: asyncio.run(checked(**fixtures)))


@pytest.fixture
def zk(zk):
    return zk.as_async()


async def until(condition):
    while not await condition():
        await asyncio.sleep(0.001)


@in_loop
async def test_a_server_and_its_sessions(tmp_path):
    server = zoolet.AsyncServer(tmp_path, listen="127.0.0.1:0")
    with pytest.raises(RuntimeError, match="not open yet"):
        server.status()
    async with server, server.session() as zk, zoolet.connect_async(server.hosts) as remote:
        assert await zk.create("/a/b", b"one", makepath=True) == "/a/b"
        async with remote.transaction() as transaction:
            transaction.set_data("/a/b", b"two")
        assert await zk.get("/a/b") == (b"two", *transaction.results)
        assert (await zk.update("/a/b", bytes.upper))[0] == b"TWO"
        with pytest.raises(zoolet.NoNodeError):
            await zk.get("/none")
        with pytest.raises(RuntimeError, match="StopIteration"):
            await zk.update("/a", lambda old: next(iter([])))
        with pytest.raises(zoolet.DirectoryLockedError):
            await zoolet.AsyncServer(tmp_path)
        assert zk.as_blocking().exists("/a")
    assert (zk.state, remote.state, server.status().role) == ("closed", "closed", "stopped")
    await (await zoolet.AsyncServer(tmp_path)).close()


@in_loop
async def test_a_servers_listener_runs_in_the_loop(tmp_path):
    members, events = {id: f"127.0.0.1:{free_port()}" for id in (1, 2)}, asyncio.Queue()
    first, second = (zoolet.AsyncServer(tmp_path / str(n), id=n, members=members) for n in members)
    async with first:
        first.add_listener(lambda event: events.put_nowait((event, asyncio.get_running_loop())))
        async with second:
            event, loop = await events.get()
    assert (event.kind, loop) == ("role_changed", asyncio.get_running_loop())


@in_loop
async def test_calls_take_effect_in_order_and_suit_every_helper(zk):
    calls = [zk.create("/a"), *(zk.set("/a", b"") for _ in range(100)), zk.exists("/a")]
    _path, *stats = await asyncio.gather(*calls)
    assert [stat.version for stat in stats] == [*range(1, 101), 100]
    assert (await asyncio.create_task(zk.set("/a", b""))).version == 101
    assert (await asyncio.create_task(zk.exists("/a"))).version == 101
    assert (await asyncio.wait_for(zk.set("/a", b""), 60)).version == 102
    with pytest.raises(zoolet.NodeExistsError):
        await asyncio.create_task(zk.create("/a"))


def test_a_burst_is_few_wake_ups_and_a_local_read_is_none(server):
    class Counting(selectors.DefaultSelector):
        wake_ups = 0

        def select(self, timeout=None):
            ready = super().select(timeout)
            self.wake_ups += bool(ready)
            return ready

    async def main():
        zk = server.session().as_async()
        await zk.create("/a")
        assert zk.get("/a").done()
        stats = await asyncio.gather(*(zk.set("/a", b"") for _ in range(10_000)))
        assert stats[-1].version == 10_000

    loop = asyncio.SelectorEventLoop(selector := Counting())
    loop.run_until_complete(main())
    loop.close()
    assert 0 < selector.wake_ups < 1000


def test_results_for_cancelled_calls_and_closed_loops_are_dropped(zk, caplog):
    async def abandon():
        await zk.create("/a")
        await zk.watch("/a", lambda event: None)
        for _ in range(100):
            zk.set("/a", b"").cancel()
            zk.create("/a").cancel()
        await zk.sync()
        for _ in range(100):
            zk.set("/a", b"")

    async def look():
        return (await zk.set("/a", b"")).version

    asyncio.run(abandon())
    assert asyncio.run(look()) == 201
    gc.collect()
    assert caplog.text == ""


def test_a_call_outside_a_loop_does_nothing(zk):
    with pytest.raises(RuntimeError, match="no running event loop"):
        zk.create("/a")
    assert zk.as_blocking().exists("/a") is None


@in_loop
async def test_callbacks_run_in_the_loop_and_may_be_coroutines(zk, caplog):
    heard = asyncio.Queue()

    async def read_back(event):
        heard.put_nowait(6 // int((await zk.get(event.path))[0]))

    async with zk.watch("/a", read_back), zk.watch("/a", lambda event: 6 // int(event.data)):
        await zk.create("/a", b"0")
        while caplog.text.count("the callback for '/a' raised") < 2:
            await asyncio.sleep(0.001)
        await zk.set("/a", b"2")
        assert await heard.get() == 3
    await zk.set("/a", b"1")
    await zk.sync()
    assert heard.empty()


@in_loop
async def test_a_watch_whose_setting_is_cancelled_is_silent(zk):
    heard = []
    zk.watch("/a", heard.append).cancel()
    await zk.create("/a")
    await zk.sync()
    assert heard == []


@pytest.mark.parametrize("turns", range(4))
@in_loop
async def test_a_cancelled_reader_loses_no_event(zk, turns):
    async def read():
        seen.append((await events.receive()).data)

    async with zk.subscribe("/a") as events:
        seen, reader = [], asyncio.create_task(read())
        await asyncio.sleep(0)
        zk.as_blocking().create("/a", b"one")
        zk.as_blocking().sync()
        # In one of these turns the event has been taken, but the reader has yet to wake.
        for _ in range(turns):
            await asyncio.sleep(0)
        reader.cancel()
        await asyncio.wait([reader])
        await zk.set("/a", b"two")
        async for event in events:
            seen.append(event.data)
            if event.data == b"two":
                events.cancel()
    assert seen == [b"one", b"two"]


@in_loop
async def test_a_backlog_of_events_does_not_starve_the_loop(zk):
    events, others = await zk.subscribe("/a"), []
    await asyncio.gather(zk.create("/a"), *(zk.set("/a", b"") for _ in range(1000)), zk.sync())
    asyncio.get_running_loop().call_soon(others.append, "ran")
    for _ in range(1000):
        await anext(events)
    assert others == ["ran"]


@in_loop
async def test_a_cancelled_wait_for_a_lock_leaves_no_claim(zk):
    lock = zk.Lock("/lock")

    async def claims(count):
        return len(await zk.get_children("/lock")) == count

    async def hold():
        async with lock:
            await asyncio.Future()

    async with lock:
        waiter = asyncio.create_task(hold())
        await until(lambda: claims(2))
        waiter.cancel()
        await until(lambda: claims(1))

    async def be_cancelled_just_as_it_is_granted():
        acquiring = lock.acquire()
        task = asyncio.current_task()
        acquiring.add_done_callback(lambda _: task.cancel())
        await acquiring

    with pytest.raises(asyncio.CancelledError):
        await asyncio.create_task(be_cancelled_just_as_it_is_granted())
    await until(lambda: claims(0))


@in_loop
async def test_recipes(zk):
    lock, counter, inside = zk.Lock("/lock"), zk.Counter("/count"), []

    async def work():
        await zk.Rendezvous("/start", 5).meet()
        async with lock as held:
            inside.append(held)
            await counter.add()
            assert inside.pop() is held

    await asyncio.gather(*(work() for _ in range(5)))
    assert await counter.get() == 5
    leaders = zk.Election("/election").changes()
    async with zk.Election("/election").campaign(b"ann") as held:
        assert (await anext(leaders)).token == held.token
    assert await anext(leaders) is None
    assert await held.wait_lost()
    await zk.close()
    assert [leader async for leader in leaders] == []


@in_loop
async def test_a_block_that_is_cancelled_as_it_is_granted_leaves_the_outer_block_its_lease(zk):
    semaphore = zk.Semaphore("/leases", max_leases=2)

    async def nest():
        async with semaphore as outer:
            entering, task = semaphore.__aenter__(), asyncio.current_task()
            entering.add_done_callback(lambda _: task.cancel())
            with pytest.raises(asyncio.CancelledError):
                await entering
            assert outer.is_held and not entering.result().is_held
        assert not outer.is_held

    await asyncio.create_task(nest())


@in_loop
async def test_a_block_is_not_entered_without_its_lock(zk):
    lock, entered = zk.Lock("/lock"), []
    async with lock:
        with pytest.raises(TypeError, match="gave None"):
            async with lock.acquire(blocking=False) as held:
                entered.append(held)
    assert entered == []


@in_loop
async def test_an_event_is_taken_back_only_once(zk):
    events = await zk.subscribe("/a")
    await asyncio.gather(zk.create("/a", b"one"), zk.set("/a", b"two"))
    receipt = events.receive()
    await asyncio.gather(receipt)
    receipt.close(), receipt.close()
    assert [(await anext(events)).data for _ in range(2)] == [b"one", b"two"]


@in_loop
async def test_a_callback_sees_the_context_of_the_task_that_set_it(zk):
    name, heard = contextvars.ContextVar("name"), asyncio.Queue()

    async def later(event):
        heard.put_nowait(name.get())

    async def watch(own, callback):
        name.set(own)
        await zk.watch("/a", callback)

    def at_once(event):
        heard.put_nowait(name.get())

    await asyncio.gather(watch("ann", at_once), watch("bob", at_once), watch("cat", later))
    await zk.create("/a")
    assert sorted([await heard.get() for _ in range(3)]) == ["ann", "bob", "cat"]


@in_loop
async def test_a_one_shot_watch_is_cancelled_while_it_is_being_set(zk):
    heard = asyncio.Queue()
    setting = zk.exists("/a", heard.put_nowait)
    zk.cancel_one_shots("/a")
    await asyncio.gather(setting, zk.exists("/b", heard.put_nowait))
    await asyncio.gather(zk.create("/a"), zk.create("/b"))
    assert (await heard.get()).path == "/b"


@in_loop
async def test_closing_a_server_that_failed_to_open_is_harmless(tmp_path):
    async with zoolet.AsyncServer(tmp_path):
        second = zoolet.AsyncServer(tmp_path)
        with pytest.raises(zoolet.DirectoryLockedError):
            try:
                await second
            finally:
                await second.close()

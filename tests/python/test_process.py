"""Exit, collection, the GIL, Ctrl-C and fork, each in an interpreter of its own."""

import os

import pytest

from benches.ensemble import free_port

EXITS = int(os.environ.get("ZOOLET_EXITS", 3))


def test_exit_while_watches_fire_is_silent(run):
    code = """
        def write():
            try:
                while True:
                    zk.set("/a", b"")
            except zoolet.ZookeeperError:
                pass
        async def listen():
            await zk.as_async().watch("/a", lambda event: heard.set())
            await asyncio.Future()
        heard = threading.Event()
        remote = zoolet.connect(server.hosts)
        remote.watch("/a", lambda event: None)
        remote.Lock("/lock").acquire()
        zk.watch("/a", lambda event: called.set())
        for work in (write, lambda: list(zk.subscribe("/a")), lambda: asyncio.run(listen())):
            threading.Thread(target=work, daemon=True).start()
        called.wait(), heard.wait()
    """
    for _ in range(EXITS):
        assert run(code) == ("", "")


@pytest.mark.parametrize("ending", ["server.close()", "del server, zk, other", "collect()"])
def test_ending_returns_under_a_flood_of_callbacks_and_logs(run, ending):
    prelude = "import gc, logging, threading, zoolet\n"
    output, _log = run(
        f"""
        logging.basicConfig(level=logging.DEBUG)
        server = zoolet.Server("data", listen="127.0.0.1:0")
        zk, other, hosts = server.session(), server.session(), server.hosts
        called = threading.Event()
        for _ in range(50):
            zk.watch("/a", lambda event: called.set())
        zk.create("/a")
        def flood():
            try:
                while True:
                    with zoolet.connect(hosts, 0, wait=1) as remote:
                        with remote.with_call_timeout(1).transaction() as many:
                            for _ in range(50):
                                many.set_data("/a", b"")
                    flooding.set()
            except zoolet.ZookeeperError:
                pass
        def collect():
            global server, zk, other
            cycle = [server, zk, other]
            cycle.append(cycle)
            del server, zk, other, cycle
            gc.collect()
        flooding = threading.Event()
        threading.Thread(target=flood, daemon=True).start()
        called.wait(), flooding.wait()
        {ending}
        print(zoolet.Server("data").session().exists("/a").version >= 50)
        """,
        prelude,
    )
    assert output == "True\n"


def test_holding_the_gil_causes_no_election_or_expiry(run):
    output, _log = run("""
        import ctypes, zoolet.testing
        ensemble = zoolet.testing.Ensemble(settings={"electionTimeoutMs": 1000})
        sessions = [ensemble.server(1).session(1.5), zoolet.connect(ensemble.hosts, 1.5)]
        for each in sessions:
            each.watch("/", lambda event: None, recursive=True)
        before = [each.create("/e", ephemeral=True, sequence=True) for each in sessions]
        epoch = ensemble.server(1).status().zxid >> 32
        ctypes.PyDLL(None).usleep(2_200_000)  # PyDLL keeps the GIL.
        print([each.set(path, b"").mzxid >> 32 == epoch for each, path in zip(sessions, before)])
    """)
    assert output == "[True, True]\n"


def test_a_blocked_callback_stalls_no_call_and_loses_no_event(run):
    assert run("""
        release, seen = threading.Event(), []
        zk.watch("/a", lambda event: (release.wait(), seen.append(event.stat.version)))
        versions = [zk.set("/a", b"").version for _ in range(50)]
        zk.watch("/b", lambda event: called.set())
        zk.create("/b")
        release.set(), called.wait()
        print(seen == versions)
    """) == ("True\n", "")


def test_closing_wakes_every_waiter(run):
    assert run("""
        def wait(call):
            try:
                call()
            except zoolet.ConnectionClosedError:
                woken.append(call)
        woken, holder = [], server.session()
        holder.Lock("/lock").acquire()
        holder.Barrier("/gate").create()
        calls = [zk.Lock("/lock").acquire, zk.subscribe("/a").receive, zk.Barrier("/gate").wait]
        threads = [threading.Thread(target=wait, args=[call]) for call in calls]
        [thread.start() for thread in threads]
        while len(zk.get_children("/lock")) < 2:
            time.sleep(0.001)
        zk.close()
        [thread.join() for thread in threads]
        print(len(woken))
    """) == ("3\n", "")


def test_importing_starts_no_thread_and_closing_leaves_none(run):
    code = """
        def count():
            return len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd"))
        before = count()
        import zoolet, zoolet.testing
        print(count() == before, "asyncio" in sys.modules)
        import asyncio
        async def visit():
            async with zoolet.connect_async(server.hosts) as zk:
                await zk.watch("/a", print)
        with zoolet.Server("data", listen="127.0.0.1:0") as server:
            zoolet.connect(server.hosts).close()
            zoolet.connect(server.hosts).get("/")
            asyncio.run(visit())
        del server
        while count() != before:
            time.sleep(0.01)
    """
    assert run(code, "import os, sys, time\n") == ("True False\n", "")


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_child_of_multiprocessing_opens_its_own(run, method):
    code = f"""
        async def visit(hosts):
            async with zoolet.connect_async(hosts) as zk:
                await zk.create("/child", sequence=True)
        def child(hosts):
            with zoolet.Server("child") as own:
                own.session().create("/own")
            asyncio.run(visit(hosts))
        if __name__ == "__main__":
            warnings.simplefilter("ignore", DeprecationWarning)
            with zoolet.Server("data", listen="127.0.0.1:0") as server:
                asyncio.run(visit(server.hosts))
                context = multiprocessing.get_context("{method}")
                process = context.Process(target=child, args=[server.hosts])
                process.start(), process.join()
                print(process.exitcode, len(server.session().get_children("/")))
    """
    assert run(code, "import asyncio, multiprocessing, warnings, zoolet\n") == ("0 3\n", "")


def test_threads_that_slept_at_the_fork_do_not_trouble_the_child(run):
    assert run("""
        import queue
        warnings.simplefilter("ignore", DeprecationWarning)
        sleepers = [zoolet.Server(str(number)).session() for number in range(6)]
        def child():
            signal.alarm(30)
            pairs, events = [], queue.SimpleQueue()
            for _ in range(5):
                own = zoolet.Server.in_memory(listen="127.0.0.1:0")
                pairs.append((own, zoolet.connect(own.hosts)))
                pairs[-1][1].watch(pairs[-1][1].create("/a"), events.put)
                for _, remote in pairs:
                    remote.set("/a", b""), events.get()
            for own, remote in pairs:
                remote.close(), own.close()
            os._exit(0)
        for _ in range(20):
            assert os.waitpid(os.fork() or child(), 0)[1] == 0
    """) == ("", "")


def test_a_program_that_is_executed_inherits_no_descriptor(run):
    assert run("""
        import subprocess
        async def main():
            remote = await zoolet.connect_async(server.hosts)
            subprocess.run(["ls", "/proc/self/fd"], close_fds=False)
        asyncio.run(main())
    """) == ("0\n1\n2\n3\n", "")


def test_ctrl_c_in_an_asyncio_callback_reaches_the_program(run):
    assert run("""
        def interrupted(event):
            raise KeyboardInterrupt
        async def main():
            await zk.as_async().watch("/a", interrupted)
            zk.set("/a", b"")
            await asyncio.Future()
        try:
            asyncio.run(main())
        except KeyboardInterrupt:
            print(zk.exists("/a").version)
    """) == ("1\n", "")


@pytest.mark.parametrize("wait", ["lock.acquire()", "next(events)", "held.wait_lost()"])
def test_a_session_works_on_after_ctrl_c(run, wait):
    assert run(f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        lock, events = zk.Lock("/lock"), zk.subscribe("/a")
        held = lock.acquire()
        try:
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            {wait}
        except KeyboardInterrupt:
            held.release()
        with lock:
            zk.set("/a", b"after")
        print(next(events).data)
    """) == ("b'after'\n", "")


@pytest.mark.parametrize("wait", ["lock.acquire()", "next(events)"])
def test_ctrl_c_just_before_a_result_loses_no_event_and_leaves_no_lock_held(run, wait):
    assert run(f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.setswitchinterval(60)  # So the other thread goes on only once this one waits.
        lock, events, other = zk.Lock("/lock"), zk.subscribe("/a"), server.session()
        def interrupt_and_answer():
            go.wait(), time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)
            held.release(), other.set("/a", b"first"), other.set("/a", b"second")
        held, go = other.Lock("/lock").acquire(), threading.Event()
        (thread := threading.Thread(target=interrupt_and_answer)).start()
        try:
            go.set()
            result = {wait}
        except KeyboardInterrupt:
            thread.join()
            print(lock.is_acquired, next(events).data, other.Lock("/lock").acquire().is_held)
    """) == ("False b'first' True\n", "")


def test_exit_leaves_a_stuck_callback_behind(run):
    assert run("""
        def stuck(event):
            called.set()
            while True:
                time.sleep(0.0001)
        class Slow:  # Has the callback wake while the interpreter is being taken apart.
            def __del__(self, sleep=time.sleep):
                sleep(0.1)
        sys.slow = Slow()
        zk.watch("/a", stuck)
        zk.set("/a", b"")
        called.wait()
    """) == ("", "")


def test_exit_leaves_a_thread_behind_that_is_generating_an_argument(run):
    assert run("""
        def acl():
            while True:
                called.set(), time.sleep(0.0001)
            yield
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)
        sys.slow = Slow()
        threading.Thread(target=zk.create, args=["/b", b"", acl()], daemon=True).start()
        called.wait()
    """) == ("", "")


def test_the_programs_exit_hook_finds_its_session_open(run):
    code = """
        atexit.register(lambda: print(zk.create("/goodbye")))
        zk = zoolet.Server("data").session()
    """
    assert run(code, "import atexit, zoolet\n") == ("/goodbye\n", "")


def test_a_raising_callback_is_logged_and_the_next_event_arrives(run):
    output, log = run("""
        def divide(event):
            print(6 // int(event.data))
            called.set()
        zk.watch("/a", divide)
        zk.set("/a", b"0")
        zk.set("/a", b"2")
        called.wait()
    """)
    assert output == "3\n"
    assert "the callback for '/a' raised" in log and "ZeroDivisionError" in log


@pytest.mark.parametrize(
    "wait", ["lonely.session(wait=1e9)", "watch.cancel()", "zk.close()", "server.close()"]
)
def test_ctrl_c_ends_a_wait(run, wait):
    members = {id: f"127.0.0.1:{free_port()}" for id in (1, 2, 3)}
    assert run(f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        lonely = zoolet.Server("lonely", id=1, members={members})
        release = threading.Event()
        watch = zk.watch("/a", lambda event: (called.set(), release.wait()))
        zk.set("/a", b"")
        called.wait()
        try:
            # The timer is a Python thread, so this also shows that the wait releases the GIL.
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            {wait}
        except KeyboardInterrupt:
            print(lonely.status().role)
        release.set()
    """) == ("looking\n", "")


def test_a_forked_child_is_refused_inherited_handles_and_may_open_its_own(run):
    output, log = run("""
        warnings.simplefilter("ignore", DeprecationWarning)
        watch = zk.watch("/a", lambda event: called.set())
        remote, events, lock = zoolet.connect(server.hosts), zk.subscribe("/a"), zk.Lock("/lock")
        held = lock.acquire()
        if os.fork() == 0:
            calls = [lambda: zk.get("/a"), lambda: remote.set("/a", b""), server.session]
            for call in (*calls, events.receive, lock.acquire):
                try:
                    call()
                except RuntimeError as error:
                    print("after forking" in str(error))
            assert zoolet.connect(server.hosts).exists("/a")
            watch.cancel(), held.release(), events.cancel(), remote.close(), zk.close()
            server.close()
            del watch, held, events, lock, remote, zk, server
            print(zoolet.Server("child").session().create("/own"))
            sys.exit()
        assert os.wait()[1] == 0
        remote.set("/a", b"parent")
        assert held.is_held and next(events).data == b"parent"
        called.wait()
    """)
    assert (output, log) == ("True\n" * 5 + "/own\n", "")


def test_the_parent_can_reopen_its_directory_and_ports_while_a_forked_child_lives(run):
    members = {id: f"127.0.0.1:{free_port()}" for id in (1, 2, 3)}
    assert run(f"""
        warnings.simplefilter("ignore", DeprecationWarning)
        def start():
            return zoolet.Server("one", id=1, members={members}, listen="127.0.0.1:{free_port()}")
        member = start()
        until_the_parent_ends, held = os.pipe()
        if os.fork() == 0:
            os.close(held)
            os.read(until_the_parent_ends, 1)
            os._exit(0)
        member.close()
        print(start().status().role, os.waitpid(-1, os.WNOHANG))
    """) == ("looking (0, 0)\n", "")


def test_a_killed_parents_directory_and_ports_are_free_while_its_forked_child_lives(run):
    members = {id: f"127.0.0.1:{free_port()}" for id in (1, 2, 3)}
    assert run(f"""
        warnings.simplefilter("ignore", DeprecationWarning)
        def start():
            return zoolet.Server("one", id=1, members={members}, listen="127.0.0.1:{free_port()}")
        (until_the_test_ends, held), (forked, tell) = os.pipe(), os.pipe()
        parent = os.fork()
        if parent == 0:
            member = start()
            if os.fork() == 0:
                os.write(tell, b"!")
            os.close(held)
            os.read(until_the_test_ends, 1)
            os._exit(0)
        os.read(forked, 1)
        os.kill(parent, signal.SIGKILL)
        os.waitpid(parent, 0)
        print(start().status().role)
    """) == ("looking\n", "")


def test_a_disk_that_refuses_writes_is_an_event(run):
    output, log = run("""
        import resource
        def report(event):
            if event.kind == zoolet.ServerEventKind.FAILED and not called.is_set():
                print(type(event.failure).__name__, event.description == str(event.failure))
                called.set()
                raise ValueError
        server.add_listener(report)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
        try:
            zk.set("/a", b"more")
        except zoolet.ZookeeperError:
            called.wait()
    """)
    assert output == "StorageError True\n"
    assert "the callback for <ServerEvent failed " in log

"""Exit, Ctrl-C and fork, each in an interpreter of its own."""

import subprocess
import sys
import textwrap

import pytest

from benches.ensemble import free_port

PRELUDE = """
import os, signal, sys, threading, time, warnings, zoolet
server = zoolet.Server("data")
zk = server.session()
zk.create("/a")
called = threading.Event()
"""


@pytest.fixture
def run(tmp_path):
    def run(code):
        command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr
        return done.stdout, done.stderr

    return run


@pytest.mark.parametrize("attempt", range(5))
def test_exit_while_watches_fire_is_silent(run, attempt):
    assert run("""
        def write():
            try:
                while True:
                    zk.set("/a", b"")
            except zoolet.ZookeeperError:
                pass
        zk.watch("/a", lambda event: called.set())
        threading.Thread(target=write, daemon=True).start()
        called.wait()
    """) == ("", "")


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
        if os.fork() == 0:
            for call in (lambda: zk.get("/a"), lambda: zk.set("/a", b""), server.session):
                try:
                    call()
                except RuntimeError as error:
                    print("after forking" in str(error))
            watch.cancel(), zk.close(), server.close()
            del watch, zk, server
            print(zoolet.Server("child").session().create("/own"))
            sys.exit()
        assert os.wait()[1] == 0
        zk.set("/a", b"parent")
        called.wait()
    """)
    assert (output, log) == ("True\nTrue\nTrue\n/own\n", "")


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


def test_a_disk_that_refuses_writes_is_an_event(run):
    output, log = run("""
        import resource
        def report(event):
            if event.kind == zoolet.ServerEventKind.FAILED and not called.is_set():
                print(type(event.failure).__name__, event.description == str(event.failure))
                called.set()
                raise ValueError
        server.on_event(report)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
        try:
            zk.set("/a", b"more")
        except zoolet.ZookeeperError:
            called.wait()
    """)
    assert output == "StorageError True\n"
    assert "the callback for <ServerEvent failed " in log

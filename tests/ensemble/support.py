"""What the tests share: ensembles, waiting for conditions, and load in the background."""

import os
import re
import resource
import subprocess
import threading
import time
from pathlib import Path

from kazoo.security import make_digest_acl_credential

from benches.ensemble import HOST, ZOOLET, Ensemble, Member, zoolet

from .raw import Raw

BINARY = Path(os.environ.get("ZOOLET", ZOOLET)).resolve()
# Seconds to wait for anything. Only a failing test takes this long.
LIMIT = 60
SUPER = [("digest", "super:secret")]
SETTINGS = {
    "minSessionTimeout": 500,
    "znode.container.checkIntervalMs": 50,
    "DigestAuthenticationProvider.superDigest": make_digest_acl_credential("super", "secret"),
}


def until(condition, what="the condition"):
    """Waits for `condition` to give something true, and returns that."""
    deadline = time.monotonic() + LIMIT
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


class Cluster(Ensemble):
    def __init__(self, size, settings=None, host=HOST):
        assert BINARY.exists(), f"{BINARY} is missing: run cargo build --release"
        self.settings = SETTINGS | (settings or {})
        super().__init__([zoolet(BINARY)] * size, self.settings, host)

    def newcomer(self):
        """Starts a server that knows the present ones, and waits to be added."""
        number = len(self.members) + 1
        member = Member(number, zoolet(BINARY), self.directory / str(number))
        self.members.append(member)
        member.configure(self.members, self.settings | {"join": "true"})
        member.start()
        return member

    def restart(self):
        """Kills all running servers at the same moment, and starts them again."""
        members = self.running()
        for member in members:
            member.process.kill()
        for member in members:
            member.kill()
        for member in members:
            member.start()
        self.leader()

    def finish(self):
        """Prints the logs, which pytest shows if the test failed, and cleans up."""
        logs = {member.id: log(member) for member in self.members if member.log.exists()}
        self.close()
        for number, text in logs.items():
            print(f"server {number}:", *text.splitlines()[-30:], sep="\n    ")
        assert not any("panicked" in text for text in logs.values())


def log(member):
    return member.log.read_text(errors="replace")


def until_logged(member, text):
    until(lambda: text in log(member), f"server {member.id} to log {text!r}")


def reported(member, field):
    """A number from the answer to `srvr`."""
    return int(re.search(rf"^{field}: (\S+)", member.ask("srvr"), re.MULTILINE)[1], 0)


def refusal(member):
    """What a server that must not start says as it exits."""
    command = [BINARY, "serve", member.config]
    done = subprocess.run(
        command, cwd=member.directory, capture_output=True, text=True, timeout=LIMIT, check=False
    )
    assert done.returncode == 1, done.stderr
    return done.stderr


def limit_file_size(member, limit):
    resource.prlimit(member.process.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))


def files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def children_on(member, path):
    """The children of `path` on this very server, once it has caught up."""
    with Raw.when_serving(member) as raw:
        raw.sync()
        return set(raw.children(path))


def fill(member, parent, count, size=1000):
    """Creates `parent` with `count` children, and gives their names."""
    names = {f"n{number}" for number in range(count)}
    with Raw.when_serving(member) as raw:
        raw.create(parent)
        raw.create_all([f"{parent}/{name}" for name in names], os.urandom(size))
    return names


class Background:
    """Calls `step` again and again for the length of a `with` block, and passes on its failure."""

    def __init__(self, step, pause=0.0):
        self.steps = 0
        self._failure = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(step, pause), daemon=True)

    def _run(self, step, pause):
        try:
            while not self._stop.wait(pause):
                step()
                self.steps += 1
        except Exception as failure:
            self._failure = failure

    def advance(self, steps=20):
        """Waits for this many more steps."""
        goal = self.steps + steps
        until(lambda: self._failure or self.steps >= goal, "the background work to advance")
        if self._failure:
            raise self._failure

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, kind, *_):
        self._stop.set()
        self._thread.join(LIMIT)
        if kind is None:
            assert not self._thread.is_alive(), "the background work is stuck"
            if self._failure:
                raise self._failure


class Writer(Background):
    """A kazoo client that pipelines sequential creates, and must never notice anything."""

    def __init__(self, zk, parent="/written"):
        self.zk, self.parent, self.names = zk, zk.create(parent), []
        super().__init__(self._write, pause=0.005)

    def _write(self):
        calls = [self.zk.create_async(f"{self.parent}/", sequence=True) for _ in range(5)]
        self.names += [call.get(timeout=LIMIT).rpartition("/")[2] for call in calls]

    def check(self, members):
        """No change of state, and each write done once, in order, on all of `members`."""
        assert self.zk.states == []
        assert self.names == [f"{number:010}" for number in range(len(self.names))]
        for member in members:
            assert children_on(member, self.parent) == set(self.names)

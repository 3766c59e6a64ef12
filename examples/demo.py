"""An ensemble of a C program, a Python program and `zoolet serve` loses its leader: `make demo`"""

import logging
import random
import re
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kazoo.client import KazooClient

from benches.ensemble import (
    BUILD,
    ROOT,
    Ensemble,
    EnsembleError,
    Member,
    Program,
    exit_on_signals,
    zoolet,
)

C = Program("C", lambda member: [BUILD / "examples/notes", "--member", member.config])
PYTHON = Program(
    "Python", lambda member: [sys.executable, ROOT / "examples/notes.py", "--member", member.config]
)
SERVE = Program("zoolet serve", zoolet().command)
TEXTS = {C.name: b"from C", PYTHON.name: b"from Python", SERVE.name: b"from kazoo"}
PATIENCE = 30
NOTES_PER_STEP = 20


@contextmanager
def client_of(member: Member) -> Iterator[KazooClient]:
    """A stock ZooKeeper client, connected to this member alone."""
    client = KazooClient(member.address)
    client.start(PATIENCE)
    try:
        yield client
    finally:
        client.stop()
        client.close()


def printed(member: Member, pattern: str) -> list[str]:
    return re.findall(f"^{pattern}\n", member.log.read_text(), re.MULTILINE)


def tell(member: Member, line: str) -> None:
    print(f"  {member.program.name:>12} | {line}")


class Demo:
    def __init__(self, ensemble: Ensemble) -> None:
        self.ensemble = ensemble
        self.written_by_kazoo: list[str] = []

    def wait_until(self, what: str, holds: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not holds():
            if time.monotonic() > deadline:
                raise EnsembleError(f"gave up waiting for {what}\n{self.ensemble.describe()}")
            time.sleep(0.02)

    def acknowledged(self, member: Member) -> list[str]:
        """The examples print a note's path only once its write has returned."""
        return self.written_by_kazoo if member.program is SERVE else printed(member, r"wrote (\S+)")

    def write_from(self, member: Member) -> None:
        goal = len(self.acknowledged(member)) + NOTES_PER_STEP
        if member.program is SERVE:
            with client_of(member) as zk:
                zk.ensure_path("/notes")
                for _ in range(NOTES_PER_STEP):
                    path = zk.create("/notes/kazoo-", TEXTS[SERVE.name], sequence=True)
                    self.written_by_kazoo.append(path)
        self.wait_until(f"notes from {member.id}", lambda: len(self.acknowledged(member)) >= goal)
        tell(member, f"wrote {self.acknowledged(member)[-1]}")

    def await_callback(self, member: Member, value: str) -> None:
        pattern = f'(callback: /config is "{value}" .*)'
        self.wait_until(f"the callback of {member.id}", lambda: printed(member, pattern))
        tell(member, printed(member, pattern)[-1])

    def exercise(self, value: str) -> None:
        """Every running member writes, and then the examples hear of a change to /config."""
        running = self.ensemble.running()
        for member in running:
            self.write_from(member)
        with client_of(running[-1]) as zk:
            zk.set("/config", value.encode())
        for member in running:
            if member.program is not SERVE:
                self.await_callback(member, value)

    def verify(self) -> None:
        notes = [
            (path, TEXTS[member.program.name])
            for member in self.ensemble.members
            for path in self.acknowledged(member)
        ]
        # A lost write could hide behind a later one that was given its number.
        if len(dict(notes)) != len(notes):
            raise EnsembleError("two acknowledged writes were given the same path")
        for member in self.ensemble.members:
            with client_of(member) as zk:
                zk.sync("/notes")
                found = {path: zk.get(path)[0] for path, _ in notes if zk.exists(path)}
            if lost := [path for path, text in notes if found.get(path) != text]:
                raise EnsembleError(f"{member.program.name} has lost {len(lost)}: {lost[:5]}")
            tell(member, f"has all {len(notes)} acknowledged writes")

    def run(self) -> None:
        leader = self.ensemble.leader()
        print(f"The leader is {leader.program.name}. Each writes notes; then /config changes.")
        self.exercise("blue")

        leader = self.ensemble.leader()
        print(f"\nKilling the leader, {leader.program.name}, with SIGKILL, while writes go on.")
        if leader.kill(signal.SIGKILL) != -signal.SIGKILL:
            raise EnsembleError(f"the leader had already exited\n{leader.describe()}")
        print(f"The leader is now {self.ensemble.leader().program.name}.")
        self.exercise("green")

        print(f"\nRestarting {leader.program.name} on its old directory.")
        leader.start()
        self.ensemble.leader()
        self.exercise("red")

        print("\nReading every note back from each server.")
        self.verify()
        print("\nNothing was lost.")


def main() -> None:
    exit_on_signals()
    logging.getLogger("kazoo").setLevel(logging.ERROR)
    print("Starting one ensemble: examples/notes.c, examples/notes.py and zoolet serve.")
    try:
        # Ids sway the election, so they are shuffled: any of the three may lead and be killed.
        with Ensemble(random.sample([C, PYTHON, SERVE], 3)) as ensemble:
            Demo(ensemble).run()
    except EnsembleError as error:
        sys.exit(f"The demo failed: {error}")


if __name__ == "__main__":
    main()

"""One ensemble of a Java, a Python and a C process. `make test` builds what they need.

Each opens the server of a zoo.cfg, prints `ready`, and then `heard TEXT` whenever /news changes.
It obeys these commands until its input ends:

    lock       takes /lock, and prints `token N`
    unlock     releases it
    say TEXT   sets /news
    count N    N times, under /lock, reads /count and sets it one higher; prints `counted`
"""

import select
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from itertools import permutations
from pathlib import Path

import pytest

import zoolet
from benches import ensemble
from benches.ensemble import BUILD, ROOT

HERE = Path(__file__).parent
JAR = ROOT / f"bindings/java/target/zoolet-{zoolet.__version__}.jar"
COMMANDS = {
    "Java": ["java", "--enable-native-access=ALL-UNNAMED", "-cp", JAR, HERE / "Member.java"],
    "Python": [sys.executable, HERE / "member.py"],
    "C": [BUILD / "tests/polyglot/member"],
}


class Program:
    def __init__(self, name, member, stack):
        self.name = name
        self.process = subprocess.Popen(
            [*COMMANDS[name], member.config],
            cwd=member.directory,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        stack.enter_context(self.process)
        stack.callback(self.process.kill)

    def tell(self, command):
        self.process.stdin.write(f"{command}\n".encode())

    def line(self):
        return self.process.stdout.readline().decode().strip()

    def has_spoken(self):
        return bool(select.select([self.process.stdout], [], [], 0)[0])


@pytest.fixture(scope="module")
def world():
    with ExitStack() as stack:
        # Never entered: only its files are wanted.
        members = stack.enter_context(closing(ensemble.Ensemble(ensemble.zoolet()))).members
        programs = [Program(*each, stack) for each in zip(COMMANDS, members, strict=True)]
        assert [program.line() for program in programs] == ["ready"] * 3
        with zoolet.connect(",".join(member.address for member in members)) as zk:
            yield programs, members, zk
        for program in programs:
            program.process.stdin.close()
        assert [program.process.wait() for program in programs] == [0] * 3


def test_they_are_one_ensemble(world):
    _, members, _ = world
    assert sorted(member.mode() for member in members) == ["follower", "follower", "leader"]


def test_a_write_by_each_fires_the_watches_of_all(world):
    programs, _, zk = world
    zk.create("/news", b"kickoff")
    assert [program.line() for program in programs] == ["heard kickoff"] * 3
    for writer in programs:
        writer.tell(f"say {writer.name}")
        assert [program.line() for program in programs] == [f"heard {writer.name}"] * 3


def test_a_lock_passes_between_them_in_every_order(world):
    programs, _, zk = world
    zk.ensure_path("/lock")

    def await_claims(count):
        while len(zk.get_children("/lock")) != count:
            time.sleep(0.002)

    tokens = []
    for order in permutations(programs):
        for place, program in enumerate(order, start=1):
            program.tell("lock")
            await_claims(place)
        for place, holder in enumerate(order, start=1):
            tokens.append(int(holder.line().removeprefix("token ")))
            assert not any(waiter.has_spoken() for waiter in order[place:])
            holder.tell("unlock")
        await_claims(0)
    assert tokens == sorted(set(tokens))


def test_no_update_under_the_lock_is_lost(world):
    programs, _, zk = world
    zk.create("/count", b"0")
    for program in programs:
        program.tell("count 200")
    assert [program.line() for program in programs] == ["counted"] * 3
    zk.sync()
    assert zk.get("/count")[0] == b"600"

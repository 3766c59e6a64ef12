"""Programs that use a client library. Each takes a line as a command, and answers with a line."""

import queue
import subprocess
import sys
import threading

from benches.ensemble import BUILD, ROOT
from tests.ensemble.support import LIMIT

COMPAT = BUILD / "compat"
SMALL_JVM = ["java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]


def _java(name):
    quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"
    logger = "-Dslf4j.provider=org.slf4j.simple.SimpleServiceProvider"
    path = f"{COMPAT}/classes:{COMPAT}/clients/*"
    return [*SMALL_JVM, quiet, logger, "-cp", path, "Program", name]


COMMANDS = {
    "c": [COMPAT / "c-ledger"],
    "crate": [ROOT / "tests/compat/crate/target/debug/crate-ledger"],
    "curator": _java("CuratorRecipes"),
    "curator-work": _java("CuratorWork"),
    "java": _java("JavaLedger"),
    "kafka": _java("KafkaWork"),
    "kazoo": [sys.executable, ROOT / "tests/compat/programs/kazoo_recipes.py"],
    "zoolet": [ROOT / "target/debug/examples/compat-session"],
}


class Program:
    """One of COMMANDS, once it has connected. pytest shows its errors if the test fails."""

    def __init__(self, name, hosts):
        self.name = name
        self._process = subprocess.Popen(
            [*COMMANDS[name], hosts], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self._answers = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()
        try:
            assert self.answer() == "ready"
        except BaseException:
            self.close()
            raise

    def _listen(self):
        with self._process.stdout as lines:
            for line in lines:
                self._answers.put(line.rstrip("\n"))
        self._answers.put(None)

    def send(self, *words):
        print(*words, file=self._process.stdin, flush=True)

    def answer(self):
        try:
            answer = self._answers.get(timeout=LIMIT)
        except queue.Empty:
            raise AssertionError(f"{self.name} gave no answer") from None
        assert answer is not None, f"{self.name} exited with status {self._process.wait()}"
        return answer

    def ask(self, *words):
        self.send(*words)
        return self.answer()

    def do(self, *words):
        answer = self.ask(*words)
        assert answer == "ok", f"{self.name} answered {answer!r} to {words}"

    def is_waiting(self):
        """Whether it leaves the last command unanswered for a moment."""
        try:
            self._answers.put(self._answers.get(timeout=0.3))
        except queue.Empty:
            return True
        return False

    def close(self):
        self._process.kill()
        self._process.wait()
        self._process.stdin.close()

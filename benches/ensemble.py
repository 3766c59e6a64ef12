"""Ensembles of server processes on loopback, for the benchmarks, the demo and the tests.

with Ensemble(zoolet()) as ensemble:
    ensemble.leader().kill()
    print(ensemble.leader().address)
"""

from __future__ import annotations

import atexit
import ctypes
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
ZOOLET = ROOT / "target" / "release" / "zoolet"
ZOOKEEPER_JARS = BUILD / "zookeeper" / "lib"
HOST = "127.0.0.1"

# Below the range that the system gives to outgoing connections, any of which could otherwise take
# a port while its server is down.
_PORTS = range(10_000, 32_000)
_PR_SET_PDEATHSIG = 1
_ports_given: set[int] = set()


class EnsembleError(Exception):
    """The servers did not do what was asked of them."""


@dataclass(frozen=True)
class Program:
    """A kind of server: the command that runs a member, and what it adds to zoo.cfg."""

    name: str
    command: Callable[[Member], Sequence[str | Path]]
    settings: Mapping[str, object] = field(default_factory=dict)


def zoolet(binary: Path = ZOOLET) -> Program:
    """`zoolet serve`, with its defaults."""
    return Program("Zoolet", lambda member: [binary, "serve", member.config])


def java(main_class: str, *options: str) -> list[str]:
    """The command that runs one of ZooKeeper's classes, after `make build/zookeeper/ready`."""
    quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
    return ["java", *options, quiet, "-cp", f"{ZOOKEEPER_JARS}/*", main_class]


def zookeeper(jvm: Sequence[str] = ("-Xms2g", "-Xmx4g", "-XX:+UseParallelGC")) -> Program:
    """Apache ZooKeeper, with the fastest settings found for two cores."""
    main_class = "org.apache.zookeeper.server.quorum.QuorumPeerMain"
    command = java(main_class, *jvm)
    settings = {
        "tickTime": 2000,
        "initLimit": 10,
        "syncLimit": 5,
        "admin.enableServer": "false",
        "commitProcessor.numWorkerThreads": 0,
        "nio.numWorkerThreads": 0,
        "nio.numSelectorThreads": 1,
        "snapCount": 1_000_000,
        "globalOutstandingLimit": 10_000,
    }
    return Program("ZooKeeper", lambda member: [*command, str(member.config)], settings)


def free_port() -> int:
    """A loopback port that is free now, and that this process has not been given before."""
    # Not the module's generator: two tests with one seed would pick the same ports.
    for port in random.SystemRandom().sample(_PORTS, 1000):
        if port in _ports_given:
            continue
        with socket.socket() as trial:
            try:
                trial.bind((HOST, port))
            except OSError:
                continue
        _ports_given.add(port)
        return port
    raise EnsembleError(f"found no free port from {_PORTS.start} to {_PORTS.stop}")


def exit_on_signals() -> None:
    """Makes SIGTERM and SIGHUP unwind as Ctrl-C does, so that data is removed. For programs."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _frame: sys.exit(128 + received))


def _die_with_parent() -> Callable[[], object] | None:
    """What a child must call to be killed even if this process is, and so cannot clean up."""
    # Linux ties the signal to the parent's thread, and only the main one is sure to last.
    if sys.platform != "linux" or threading.current_thread() is not threading.main_thread():
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))


class Member:
    """One server: its files, its ports and, while it is up, its process."""

    def __init__(self, server_id: int, program: Program, directory: Path, host: str = HOST) -> None:
        self.id = server_id
        self.host = host
        self.program = program
        self.directory = directory
        self.data = directory / "data"
        self.config = directory / "zoo.cfg"
        self.log = directory / "output.log"
        self.port = free_port()
        self.peer_port = free_port()
        written = f"[{host}]" if ":" in host else host
        self.address = f"{written}:{self.port}"
        self.peer_address = f"{written}:{self.peer_port}:{free_port()}"
        self.process: subprocess.Popen[bytes] | None = None
        self.frozen = False

    def configure(self, members: Sequence[Member], settings: Mapping[str, object]) -> None:
        self.data.mkdir(parents=True, exist_ok=True)
        (self.data / "myid").write_text(f"{self.id}\n")
        lines = {
            # Relative to where the server runs, so that no path needs escaping.
            "dataDir": self.data.name,
            "clientPort": self.port,
            "clientPortAddress": self.host,
            "maxClientCnxns": 0,
            **{f"server.{member.id}": member.peer_address for member in members},
            **self.program.settings,
            **settings,
        }
        self.config.write_text("".join(f"{key}={value}\n" for key, value in lines.items()))

    def amend(self, settings: Mapping[str, object]) -> None:
        """Adds to zoo.cfg, or overrules what it says, for the next start."""
        with self.config.open("a") as config:
            config.writelines(f"{key}={value}\n" for key, value in settings.items())

    def start(self) -> None:
        if self.process is not None:
            raise EnsembleError(f"server {self.id} is already started")
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.program.command(self),
                cwd=self.directory,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Ctrl-C must reach this process alone, which then ends the servers.
                start_new_session=True,
                preexec_fn=_die_with_parent(),
            )

    def send_signal(self, number: signal.Signals) -> None:
        """Does not wait for the effect. SIGSTOP freezes the server, and SIGCONT thaws it."""
        if self.process is None:
            raise EnsembleError(f"server {self.id} is not started")
        self.process.send_signal(number)
        if number in (signal.SIGSTOP, signal.SIGCONT):
            self.frozen = number == signal.SIGSTOP

    def kill(self, number: signal.Signals = signal.SIGKILL, timeout: float = 60) -> int | None:
        """Ends the process, if there is one, and returns its exit status."""
        if self.process is None:
            return None
        self.process.send_signal(number)
        status = self.process.wait(timeout)
        self.process, self.frozen = None, False
        return status

    def ask(self, word: str) -> str:
        """The answer to a four-letter word."""
        with socket.create_connection((self.host, self.port), timeout=2) as connection:
            connection.sendall(word.encode())
            with connection.makefile(encoding="utf-8") as answer:
                return answer.read()

    def mode(self) -> str | None:
        """`leader`, `follower` and so on, or None while the server is not serving."""
        try:
            found = re.search(r"^Mode: (\S+)", self.ask("srvr"), re.MULTILINE)
        except OSError:
            return None
        return found[1] if found else None

    def statistic(self, name: str) -> int:
        """A number from `srvr`, such as `Zxid` or `Node count`."""
        found = re.search(rf"^{name}: (\S+)", self.ask("srvr"), re.MULTILINE)
        if not found:
            raise EnsembleError(f"server {self.id} does not tell its {name}")
        return int(found[1], 0)

    def describe(self) -> str:
        """How the process is, with the end of its output."""
        status = self.process.poll() if self.process else None
        state = "has not exited" if status is None else f"exited with status {status}"
        tail = self.log.read_text(errors="replace").splitlines()[-15:]
        return "\n    ".join([f"{self.program.name} server {self.id} {state}", *tail])


class Ensemble:
    """Servers that run, with a leader, for the length of a `with` block.

    `programs` is one for all three servers, or a sequence with one for each server. Their files
    are under build/, since the system's temporary directory may be in memory.
    """

    def __init__(
        self,
        programs: Program | Sequence[Program],
        settings: Mapping[str, object] | None = None,
        host: str = HOST,
    ) -> None:
        each = [programs] * 3 if isinstance(programs, Program) else programs
        BUILD.mkdir(exist_ok=True)
        self.directory = Path(tempfile.mkdtemp(prefix="ensemble-", dir=BUILD))
        self.members: list[Member] = []
        self._owner = os.getpid()
        atexit.register(self.close)
        for server_id, program in enumerate(each, start=1):
            self.members.append(Member(server_id, program, self.directory / str(server_id), host))
        for member in self.members:
            member.configure(self.members, settings or {})

    def __enter__(self) -> Ensemble:
        try:
            for member in self.members:
                member.start()
            self.leader()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Kills the servers and removes their files."""
        # A forked child inherits this object, but not the servers.
        if os.getpid() != self._owner:
            return
        for member in self.members:
            member.kill()
        shutil.rmtree(self.directory, ignore_errors=True)
        atexit.unregister(self.close)

    def running(self) -> list[Member]:
        """The members that have been started, and neither killed nor frozen."""
        return [member for member in self.members if member.process and not member.frozen]

    def leader(self, timeout: float = 60) -> Member:
        """Waits until every running member is serving and just one of them leads."""
        deadline = time.monotonic() + timeout
        while True:
            modes = {member: member.mode() for member in self.running()}
            leaders = [member for member in modes if modes[member] in ("leader", "standalone")]
            if len(leaders) == 1 and all(modes.values()):
                return leaders[0]
            if any(member.process and member.process.poll() is not None for member in modes):
                raise EnsembleError(f"a server has exited\n{self.describe()}")
            if time.monotonic() > deadline:
                raise EnsembleError(f"not all serving after {timeout} s\n{self.describe()}")
            time.sleep(0.05)

    def followers(self) -> list[Member]:
        leader = self.leader()
        return [member for member in self.running() if member is not leader]

    def addresses(self) -> str:
        """A connection string of the running members, with the leader last."""
        leader = self.leader()
        members = sorted(self.running(), key=lambda member: member is leader)
        return ",".join(member.address for member in members)

    def describe(self) -> str:
        return "\n".join(member.describe() for member in self.running())

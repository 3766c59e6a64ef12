"""Running the command: to its end, in the background, and on a terminal."""

import contextlib
import fcntl
import json
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios

from tests.ensemble.support import BINARY, LIMIT, SETTINGS, until

SUPER = "digest:super:secret"
SUPER_KEY = "DigestAuthenticationProvider.superDigest"
# A title change, a bell, a C1 control, a direction mark and a byte that is not UTF-8.
HOSTILE = b"\x1b]0;owned\x07\xc2\x9b2J\xe2\x80\xae\xff\r"


class Zoolet:
    """The command, with only this test's servers in its environment."""

    def __init__(self, server, **variables):
        self.server = server
        clean = {key: value for key, value in os.environ.items() if not key.startswith("ZOOLET")}
        self.env = clean | {"ZOOLET_SERVER": server, "TERM": "xterm"} | variables

    def as_user(self, identity):
        return Zoolet(self.server, ZOOLET_AUTH=identity)

    def run(self, *arguments, status=0, stdin=b""):
        done = subprocess.run(
            [BINARY, *arguments], env=self.env, input=stdin, capture_output=True, timeout=LIMIT
        )
        assert done.returncode == status, done
        return done

    def __call__(self, *arguments, **options):
        return self.run(*arguments, **options).stdout.decode()

    def json(self, *arguments, **options):
        return [json.loads(line) for line in self(*arguments, "--json", **options).splitlines()]

    def fails(self, status, *arguments, **options):
        """What it says on standard error."""
        return self.run(*arguments, status=status, **options).stderr.decode()

    @contextlib.contextmanager
    def start(self, *arguments):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([BINARY, *arguments], env=self.env, text=True, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    @contextlib.contextmanager
    def on_terminal(self, *arguments, **variables):
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        # With it as the controlling terminal, typing Ctrl-C sends the signal.
        command = ["setsid", "--ctty", BINARY, *arguments]
        with subprocess.Popen(command, env=self.env | variables, **streams) as process:
            os.close(theirs)
            try:
                yield Terminal(ours, process)
            finally:
                process.kill()
                os.close(ours)


class Terminal:
    def __init__(self, descriptor, process):
        self.descriptor, self.process = descriptor, process
        self.shown, self.read_to = b"", 0

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    def _read(self):
        assert select.select([self.descriptor], [], [], LIMIT)[0], self.shown
        try:
            more = os.read(self.descriptor, 65536)
        except OSError:
            return False
        self.shown += more
        return bool(more)

    def expect(self, text):
        while (found := self.shown.find(text.encode(), self.read_to)) < 0:
            assert self._read(), self.shown
        self.read_to = found + len(text.encode())

    def wait_until_silent(self):
        until(lambda: not termios.tcgetattr(self.descriptor)[3] & termios.ECHO, "echo to go off")

    def finish(self):
        while self._read():
            pass
        return self.process.wait(LIMIT)


def interrupt(process):
    process.send_signal(signal.SIGINT)
    return process.wait(LIMIT)


@contextlib.contextmanager
def dev(*arguments, **variables):
    """`zoolet dev` on free ports. Gives the command, set to talk to it."""
    with_super = ["--with", f"{SUPER_KEY}={SETTINGS[SUPER_KEY]}"]
    launcher = Zoolet("", **variables)
    with launcher.start("dev", "--port", "0", *with_super, *arguments) as process:
        said = ""
        while "Ready" not in said:
            line = process.stdout.readline()
            assert line, process.stderr.read()
            said += line
        zoolet = Zoolet(re.search(r"ZOOLET_SERVER=(\S+)", said)[1])
        zoolet.said = said
        yield zoolet
        assert interrupt(process) == 0

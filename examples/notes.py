"""Watches /config, and writes notes under /notes.

python notes.py DIRECTORY          alone: writes one note, sets /config and exits
python notes.py --member zoo.cfg   as one server of an ensemble: writes notes until Ctrl-C
"""

import sys
import time
from contextlib import suppress

import zoolet


def say(line: str) -> None:
    # In one piece, since callbacks come on another thread.
    print(f"{line}\n", end="", flush=True)


def on_config(event: zoolet.Event) -> None:
    if event.stat:
        say(f'callback: {event.path} is "{event.data.decode()}" (version {event.stat.version})')


def write_note(zk: zoolet.Session) -> None:
    path = zk.create("/notes/python-", b"from Python", sequence=True)
    say(f"wrote {path}")


def run(server: zoolet.Server, *, is_member: bool) -> None:
    with server, server.session(wait=60) as zk:
        zk.watch("/config", on_config)
        for path in ("/config", "/notes"):
            with suppress(zoolet.NodeExistsError):
                zk.create(path)
        write_note(zk)
        while is_member:
            time.sleep(0.02)
            write_note(zk)  # An election only makes this take longer.
        zk.set("/config", b"hello")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--member", file]:
            with suppress(KeyboardInterrupt):
                run(zoolet.Server.from_config(file), is_member=True)
        case [directory] if not directory.startswith("-"):
            run(zoolet.Server(directory), is_member=False)
        case _:
            sys.exit(__doc__)

"""One server of an ensemble. test_polyglot.py describes what it reads and prints."""

import sys

import zoolet


def say(line):
    # In one piece, since callbacks come on another thread.
    print(f"{line}\n", end="", flush=True)


with zoolet.Server.from_config(sys.argv[1]) as server, server.session(wait=60) as zk:
    zk.watch("/news", lambda event: say(f"heard {event.data.decode()}"))
    say("ready")
    for line in sys.stdin:
        match line.split():
            case ["lock"]:
                held = zk.Lock("/lock").acquire()
                say(f"token {held.token}")
            case ["unlock"]:
                held.release()
            case ["say", text]:
                zk.set("/news", text.encode())
            case ["count", times]:
                for _ in range(int(times)):
                    with zk.Lock("/lock"):
                        zk.set("/count", b"%d" % (int(zk.get("/count")[0]) + 1))
                say("counted")

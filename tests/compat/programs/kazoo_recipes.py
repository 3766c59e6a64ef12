"""kazoo's recipes, under the same commands as session.rs."""

import sys

from kazoo.client import KazooClient

# A counter that loses a race is retried by this policy; the default one gives up at once.
zk = KazooClient(sys.argv[1], timeout=30, command_retry={"max_tries": -1, "max_delay": 0.01})
zk.start(60)
print("ready", flush=True)
for line in sys.stdin:
    answer = "ok"
    match line.split():
        case ["get", path]:
            answer = zk.get(path)[0].decode()
        case ["set", path, data]:
            zk.set(path, data.encode())
        case ["acquire", "lock", path]:
            held = zk.Lock(path, "kazoo", extra_lock_patterns=["-lock-"])
            held.acquire()
        case ["release"]:
            held.release()
        case ["leader", path]:
            answer = zk.Lock(path, extra_lock_patterns=["-lock-"]).contenders()[0]
        case ["raise", path]:
            zk.Barrier(path).create()
        case ["lower", path]:
            zk.Barrier(path).remove()
        case ["pass", path]:
            zk.Barrier(path).wait()
        case ["add", path, amount]:
            counter = zk.Counter(path)
            counter += int(amount)
            answer = counter.post_value
        case ["sync"]:
            zk.sync("/")
        case _:
            sys.exit(f"unknown command: {line}")
    print(answer, flush=True)
zk.stop()

"""Three processes stand for leader. Each leader in turn is killed, and another takes over.

python election.py
"""

import multiprocessing

import zoolet


def candidate(hosts: str, name: str) -> None:
    with zoolet.connect(hosts, timeout=1) as zk:
        while True:
            with zk.Election("/scheduler").campaign(name.encode()) as leadership:
                while leadership.is_held:
                    with zk.transaction() as work:
                        work.check_held(leadership)  # A former leader's write is refused.
                        work.set_data("/report", name.encode())
                    leadership.wait_lost(timeout=1)


def main() -> None:
    server = zoolet.Server.in_memory(listen="127.0.0.1:0", settings={"minSessionTimeout": 1000})
    with server, server.session() as zk:
        zk.create("/report")
        spawn = multiprocessing.get_context("spawn").Process
        alive = {
            name: spawn(target=candidate, args=(server.hosts, name), daemon=True)
            for name in ("ann", "bob", "cat")
        }
        for process in alive.values():
            process.start()
        for leader in filter(None, zk.Election("/scheduler").changes()):
            name = leader.data.decode()
            print(f"{name} leads with token {leader.token}, and is killed")
            alive.pop(name).kill()
            if not alive:
                break


if __name__ == "__main__":
    main()

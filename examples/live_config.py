"""Keeps a dict in step with the znodes under /settings, and changes two of them in one step.

python live_config.py DIRECTORY
"""

import sys
import threading

import zoolet
from zoolet import EventKind


class Settings:
    """`current` is always a state that the tree really had, never half of a transaction."""

    def __init__(self, zk: zoolet.Session, root: str) -> None:
        self.current: dict[str, str] = {}
        self.is_loaded = threading.Event()
        self._prefix = f"{root}/"
        self._draft: dict[str, str] = {}
        zk.watch(root, self._apply, recursive=True, initial=True)

    def _apply(self, event: zoolet.Event) -> None:
        name = event.path.removeprefix(self._prefix)
        if event.kind == EventKind.RESET:
            self._draft.clear()
        elif event.kind == EventKind.DELETED:
            self._draft.pop(name, None)
        elif event.stat and event.path.startswith(self._prefix):
            self._draft[name] = event.data.decode()
        if event.is_checkpoint:
            self.current = dict(sorted(self._draft.items()))
            print("using", self.current)
            self.is_loaded.set()


def main(directory: str) -> None:
    with zoolet.Server(directory) as server, server.session() as zk:
        for name in ("limit", "mode"):
            zk.ensure_path(f"/settings/{name}")
        settings = Settings(zk, "/settings")
        settings.is_loaded.wait()
        run = int(settings.current["limit"] or 0) + 1
        with zk.transaction() as change:
            change.set_data("/settings/limit", b"%d" % run)
            change.set_data("/settings/mode", b"run %d" % run)


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)

"""Server, with what ties it to the interpreter: the callback thread, exit and fork."""

from __future__ import annotations

import logging
import math
import os
import threading
import weakref
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from zoolet import _native
from zoolet._native import Event, Session, Status

if TYPE_CHECKING:
    from _typeshed import StrPath
    from typing_extensions import Self

# How long exit or collection waits for a callback that is stuck, in seconds.
_ABANDON_AFTER = 3.0

_log = logging.getLogger("zoolet")
os.register_at_fork(after_in_child=_native.note_fork)


def _deliver(callback: Callable[[Event], object], event: Event) -> None:
    """The extension runs every callback through this."""
    try:
        callback(event)
    except BaseException:
        _log.exception("the callback for %r raised", event.path)


class Server:
    """One replica of a znode tree, running in this process.

    With only a directory it is a lone server and opens no socket. Opening does not wait for a
    leader; session() does. It closes on leaving a with block, at exit, or once neither it nor any
    of its sessions is referred to.

    Args:
        directory: Where the data is kept. It is created if need be, and locked.
        id: Which of the members this is.
        members: The "host:port" of each server of the ensemble by id, this one included.
        secret: What the members prove to each other. Required unless they are on the loopback.
        listen: A "host:port" for ZooKeeper clients. Port 0 means any free one.
        settings: Any other zoo.cfg keys, such as {"electionTimeoutMs": 1000}.
    """

    __module__ = "zoolet"

    def __init__(
        self,
        directory: StrPath,
        *,
        id: int | None = None,
        members: Mapping[int, str] | None = None,
        secret: str | bytes | None = None,
        listen: str | None = None,
        settings: Mapping[str, object] | None = None,
    ) -> None:
        config = _native.Config(directory)
        if id is not None:
            config = config.with_setting("myid", str(id))
        for member, address in (members or {}).items():
            config = config.with_setting(f"server.{member}", address)
        if secret is not None:
            config = config.with_secret(secret.encode() if isinstance(secret, str) else secret)
        self._start(config, listen, settings)

    @classmethod
    def from_config(cls, file: StrPath, *, settings: Mapping[str, object] | None = None) -> Self:
        """Opens the server that a zoo.cfg describes. `settings` overrule the file."""
        return cls.__new__(cls)._start(_native.Config.from_file(file), None, settings)

    @classmethod
    def in_memory(
        cls, *, listen: str | None = None, settings: Mapping[str, object] | None = None
    ) -> Self:
        """Opens a lone server that writes nothing to disk, and loses everything when it closes."""
        return cls.__new__(cls)._start(_native.Config.in_memory(), listen, settings)

    def _start(
        self, config: _native.Config, listen: str | None, settings: Mapping[str, object] | None
    ) -> Self:
        if listen is not None:
            config = config.with_listen(listen)
        for key, value in (settings or {}).items():
            config = config.with_setting(key, str(value))
        self._native = _native.Server(config)
        # This also runs at exit, before the interpreter starts to take itself apart.
        weakref.finalize(self, self._native.close, _ABANDON_AFTER)
        threading.Thread(target=self._native.dispatch, name="zoolet-callbacks", daemon=True).start()
        return self

    def session(self, timeout: float = 10.0, *, wait: float = 10.0) -> Session:
        """Opens a session, or raises NoLeaderError if there is no leader within `wait` seconds.

        The session expires if this server is cut off from the ensemble for `timeout` seconds.
        """
        return self._native.session(self, timeout, wait)

    def status(self) -> Status:
        """Its role, its leader and how far it has got."""
        return self._native.status()

    @property
    def client_address(self) -> str | None:
        """The "host:port" at which it listens for ZooKeeper clients, if it does."""
        return self._native.client_address()

    def close(self) -> None:
        """Closes its sessions, its ports and its directory. Closing again is harmless.

        Calls that are waiting fail, and no callback runs afterwards.
        """
        self._native.close(math.inf)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        try:
            status = self.status()
        except RuntimeError:
            return "<Server of another process>"
        return f"<Server id={status.id} {status.role}>"

"""Server, with what ties it to the interpreter: the callback thread, exit and fork."""

from __future__ import annotations

import logging
import math
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from zoolet import _native
from zoolet._native import Event, ServerEvent, Session, Status

if TYPE_CHECKING:
    from _typeshed import StrPath
    from typing_extensions import Self

# How long exit or collection waits for a callback that is stuck, in seconds.
_ABANDON_AFTER = 3.0

_log = logging.getLogger("zoolet")
os.register_at_fork(after_in_child=_native.note_fork)


def _deliver(callback: Callable[[Event | ServerEvent], object], event: Event | ServerEvent) -> None:
    """The extension runs every callback through this."""
    try:
        callback(event)
    except BaseException:
        _log.exception(
            "the callback for %r raised", event.path if isinstance(event, Event) else event
        )


def _member_config(
    directory: StrPath,
    id: int | None,
    members: Mapping[int, str] | None,
    secret: str | bytes | None,
) -> _native.Config:
    config = _native.Config(directory)
    if id is not None:
        config = config.with_setting("myid", str(id))
    for member, address in (members or {}).items():
        config = config.with_setting(f"server.{member}", address)
    return config if secret is None else config.with_secret(secret)


def _with_settings(config: _native.Config, settings: Mapping[str, object] | None) -> _native.Config:
    for key, value in (settings or {}).items():
        config = config.with_setting(key, str(value))
    return config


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
        config = _member_config(directory, id, members, secret)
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

    @staticmethod
    def recover(
        directory: StrPath,
        *,
        id: int | None = None,
        members: Mapping[int, str] | None = None,
        secret: str | bytes | None = None,
        settings: Mapping[str, object] | None = None,
    ) -> int:
        """Keeps what is sound in a stopped server's directory, and returns the last zxid of that.

        It is the last resort, for an ensemble that has lost a majority of its voters' data, or a
        lone server that is damaged. When next opened, the server founds a new ensemble with its
        members, which must start empty and with the setting join. Writes that only the lost
        servers held are gone, even if they were acknowledged. The arguments are those of Server().
        """
        config = _member_config(directory, id, members, secret)
        return _native.Server.recover(_with_settings(config, settings))

    @staticmethod
    def recover_from_config(file: StrPath, *, settings: Mapping[str, object] | None = None) -> int:
        """As recover, for the server that a zoo.cfg describes."""
        return _native.Server.recover(_with_settings(_native.Config.from_file(file), settings))

    def _start(
        self, config: _native.Config, listen: str | None, settings: Mapping[str, object] | None
    ) -> Self:
        if listen is not None:
            config = config.with_listen(listen)
        self._native = _native.Server(_with_settings(config, settings))
        for warning in self._native.warnings():
            _log.warning("%s", warning)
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

    def on_event(self, callback: Callable[[ServerEvent], object]) -> None:
        """Calls callback(event) with each ServerEvent from now until the server closes.

        It runs on the same thread as the callbacks of watches, under the same rules.
        """
        self._native.on_event(callback)

    def reconfigure(
        self, joining: Mapping[int, str] | None = None, leaving: Iterable[int] = ()
    ) -> None:
        """Changes the ensemble's members in one step, and returns once that is committed.

        Args:
            joining: The "host:port" or "host:port:observer" of each member to add or replace, by
                id. A new voter should be running already, with settings={"join": True}.
            leaving: The ids of the members to remove.
        """
        self._native.reconfigure(list((joining or {}).items()), list(leaving))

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

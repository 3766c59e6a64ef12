"""For programs' own tests: a real ensemble in this process, and things to do to it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from zoolet import _native
from zoolet._host import Keeper, as_pairs
from zoolet._server import Server

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Ensemble"]


class Ensemble:
    """Servers with ids from 1, each with a temporary directory and a client port on the loopback.

    All of them serve by the time it is made. Sessions may have timeouts from 0.1 seconds.

    Args:
        size: How many servers.
        settings: zoo.cfg keys for every server.
    """

    def __init__(self, size: int = 3, *, settings: Mapping[str, object] | None = None) -> None:
        self._ensemble = _native.Ensemble(Keeper(), size, as_pairs(settings))
        self.ids = range(1, size + 1)
        """The servers' ids."""
        self.hosts = self._ensemble.hosts()
        """The connection string for all its servers."""

    def address(self, id: int) -> str:
        """One server's "host:port", which stays the same when it restarts."""
        return self._ensemble.address(id)

    def server(self, id: int) -> Server:
        """A running server, for local sessions and its status. It is closed when it is stopped."""
        server = Server.__new__(Server)
        server._opened = self._ensemble.server(id)
        return server

    def leader(self) -> int:
        """Waits until a server leads that a majority follows, and returns its id."""
        return self._ensemble.leader()

    def stop(self, id: int) -> None:
        """Closes a server. Its local sessions end; its network clients move to another."""
        self._ensemble.stop(id)

    def restart(self, id: int) -> None:
        """Stops a server if it is running, and starts it with the data that it had."""
        self._ensemble.restart(id)

    def partition(self, *apart: int) -> None:
        """Cuts these servers off from the others, in place of any earlier partition.

        Clients can still reach them all.
        """
        self._ensemble.partition(apart)

    def heal(self) -> None:
        """Ends the partition."""
        self.partition()

    def expire_session(self, session_id: int) -> None:
        """Ends any client's session as its timeout would. Kazoo's id is its client_id[0]."""
        self._ensemble.expire_session(session_id)

    def close(self) -> None:
        """Stops every server and deletes the data. Closing again is harmless."""
        self._ensemble.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Ensemble {self.hosts}>"

"""Server and AsyncServer."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Mapping
from typing import TYPE_CHECKING, Any, cast

from zoolet import _native
from zoolet._host import Keeper, as_pairs
from zoolet._native import AsyncSession, Listener, ServerEvent, Session, Status

if TYPE_CHECKING:
    from _typeshed import StrPath
    from typing_extensions import Self

    from zoolet._calls import Call, Opening
    from zoolet._native import _Acl


def _open(config: _native.Config, *, is_async: bool) -> _native.Server:
    keeper = Keeper()
    try:
        return _native.Server(keeper, is_async, config)
    except BaseException:
        keeper.close()
        raise


def _recover(config: _native.Config, settings: Mapping[str, object] | None) -> int:
    with Keeper() as keeper:
        return _native.Server.recover(keeper, config.amended(None, as_pairs(settings)))


def _restore(
    config: _native.Config, settings: Mapping[str, object] | None, source: StrPath, to: int | None
) -> int:
    with Keeper() as keeper:
        return _native.Server.restore(keeper, config.amended(None, as_pairs(settings)), source, to)


class _BaseServer:
    _opened: _native.Server | None = None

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
        config = _native.Config(directory, id, members, secret)
        self._prepare(config.amended(listen, as_pairs(settings)))

    @classmethod
    def from_config(cls, file: StrPath, *, settings: Mapping[str, object] | None = None) -> Self:
        """The server that a zoo.cfg describes. `settings` overrule the file."""
        config = _native.Config.from_file(file)
        return cls.__new__(cls)._prepare(config.amended(None, as_pairs(settings)))

    @classmethod
    def in_memory(
        cls, *, listen: str | None = None, settings: Mapping[str, object] | None = None
    ) -> Self:
        """A lone server that writes nothing to disk, and loses everything when it closes."""
        config = _native.Config.in_memory()
        return cls.__new__(cls)._prepare(config.amended(listen, as_pairs(settings)))

    def _prepare(self, config: _native.Config) -> Self:
        raise NotImplementedError

    @property
    def _server(self) -> _native.Server:
        if self._opened is None:
            raise RuntimeError("the server is not open yet: await it, or use it in async with")
        return self._opened

    def status(self) -> Status:
        """Its role, its leader and how far it has got."""
        return self._server.status()

    def add_listener(self, callback: Callable[[ServerEvent], object]) -> Listener:
        """Calls callback(event) with each ServerEvent from now on, as a watch's would be called."""
        return self._server.add_listener(callback)

    @property
    def warnings(self) -> list[str]:
        """The settings that were not understood or not honoured. They are also logged."""
        return self._server.warnings()

    @property
    def hosts(self) -> str:
        """The connection string of its client port. This tells the port chosen for port 0."""
        address = self._server.client_address
        if address is None:
            raise RuntimeError('the server has no client port: open it with listen="host:port"')
        return address

    @property
    def secure_hosts(self) -> str:
        """As hosts, for its TLS port."""
        address = self._server.secure_client_address
        if address is None:
            raise RuntimeError("the server has no TLS port: give it the setting secureClientPort")
        return address

    @property
    def http_address(self) -> str:
        """The "host:port" of its metrics, health checks and console."""
        address = self._server.http_address
        if address is None:
            raise RuntimeError("the server has no HTTP port: give it the setting admin.serverPort")
        return address

    def __repr__(self) -> str:
        name = type(self).__name__
        if self._opened is None:
            return f"<{name} not open yet>"
        try:
            status = self.status()
        except RuntimeError:
            return f"<{name} of another process>"
        return f"<{name} id={status.id} {status.role}>"


class Server(_BaseServer):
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

    def _prepare(self, config: _native.Config) -> Self:
        self._opened = _open(config, is_async=False)
        return self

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
        return _recover(_native.Config(directory, id, members, secret), settings)

    @staticmethod
    def recover_from_config(file: StrPath, *, settings: Mapping[str, object] | None = None) -> int:
        """As recover, for the server that a zoo.cfg describes."""
        return _recover(_native.Config.from_file(file), settings)

    @staticmethod
    def restore(
        directory: StrPath,
        *,
        source: StrPath,
        to: int | None = None,
        id: int | None = None,
        members: Mapping[int, str] | None = None,
        secret: str | bytes | None = None,
        settings: Mapping[str, object] | None = None,
    ) -> int:
        """Makes the directory of a new ensemble's first server, and returns the zxid of its state.

        The source is a file from Session.backup, or a stopped server's directory, which can be
        taken back to any zxid in its journal. All sessions end, with their ephemeral znodes. The
        other members must start empty and with the setting join. The rest is as for Server().
        """
        return _restore(_native.Config(directory, id, members, secret), settings, source, to)

    @staticmethod
    def restore_from_config(
        file: StrPath,
        *,
        source: StrPath,
        to: int | None = None,
        settings: Mapping[str, object] | None = None,
    ) -> int:
        """As restore, for the server that a zoo.cfg describes."""
        return _restore(_native.Config.from_file(file), settings, source, to)

    def session(
        self, timeout: float = 10.0, *, wait: float = 10.0, default_acl: _Acl | None = None
    ) -> Session:
        """Opens a session, or raises NoLeaderError if there is no leader within `wait` seconds.

        The session expires if this server is cut off from the ensemble for `timeout` seconds.
        Without `default_acl`, anyone may use the znodes that it creates with no ACL of their own.
        """
        return cast(Session, self._server.session(timeout, wait, default_acl))

    def reconfigure(
        self, joining: Mapping[int, str] | None = None, leaving: Iterable[int] = ()
    ) -> None:
        """Changes the ensemble's members in one step, and returns once that is committed.

        Args:
            joining: The "host:port" or "host:port:observer" of each member to add or replace, by
                id. A new voter should be running already, with settings={"join": True}.
            leaving: The ids of the members to remove.
        """
        self._server.reconfigure(joining or {}, leaving)

    def expire_session(self, session_id: int) -> None:
        """Ends any client's session as its timeout would, which frees its locks."""
        self._server.expire_session(session_id)

    def close(self) -> None:
        """Closes its sessions, its ports and its directory. Closing again is harmless.

        Calls that are waiting fail, and no callback runs afterwards.
        """
        self._server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()


class AsyncServer(_BaseServer):
    """A Server for asyncio, with the same arguments. Awaiting it or `async with` opens it.

    Its listeners run in the event loop, and its sessions are AsyncSessions.
    """

    __module__ = "zoolet"
    _opening: Call[_native.Server] | None = None

    def _prepare(self, config: _native.Config) -> Self:
        self._config = config
        return self

    async def __aenter__(self) -> Self:
        from zoolet._calls import in_thread

        if self._opened is None:
            config = self._config
            self._opening = self._opening or in_thread(lambda: _open(config, is_async=True))
            try:
                self._opened = await self._opening
            finally:
                self._opening = None
        return self

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    def session(
        self, timeout: float = 10.0, *, wait: float = 10.0, default_acl: _Acl | None = None
    ) -> Opening[AsyncSession]:
        """As Server.session. Await the result, or use it in `async with`."""
        return cast("Opening[AsyncSession]", self._server.session(timeout, wait, default_acl))

    def reconfigure(
        self, joining: Mapping[int, str] | None = None, leaving: Iterable[int] = ()
    ) -> Call[None]:
        """As Server.reconfigure."""
        return cast("Call[None]", self._server.reconfigure(joining or {}, leaving))

    def expire_session(self, session_id: int) -> Call[None]:
        """As Server.expire_session."""
        return cast("Call[None]", self._server.expire_session(session_id))

    def close(self) -> Call[None]:
        """As Server.close. It is harmless, too, if opening failed."""
        from zoolet._calls import in_thread

        if self._opened is None:
            return in_thread(lambda: None)
        return cast("Call[None]", self._server.close())

    async def __aexit__(self, *_exception: object) -> None:
        await self.close()

"""ZooKeeper as a library: a durable, replicated znode tree in your own process.

    with zoolet.Server("data") as server, server.session() as zk:
        zk.watch("/config", print)
        if not zk.exists("/config"):
            zk.create("/config", b"v1")
        zk.set("/config", b"v2")
        data, stat = zk.get("/config")

connect() gives the same Session across the network, and AsyncServer and connect_async() give the
same again for asyncio.
"""

from typing import TYPE_CHECKING

from zoolet._client import connect, connect_async
from zoolet._native import (
    AsyncBarrier,
    AsyncChanges,
    AsyncCounter,
    AsyncElection,
    AsyncGroup,
    AsyncHeld,
    AsyncLock,
    AsyncRendezvous,
    AsyncSession,
    AsyncSubscription,
    AsyncTransaction,
    Barrier,
    Changes,
    Counter,
    Election,
    Event,
    Group,
    Held,
    Listener,
    Lock,
    Member,
    Participant,
    Rendezvous,
    ServerEvent,
    Session,
    Stat,
    Status,
    Subscription,
    Transaction,
    Watch,
    __version__,
)
from zoolet._server import AsyncServer, Server
from zoolet._words import DigestHash, DigestMode, EventKind, Role, ServerEventKind, SessionState
from zoolet.exceptions import (
    AuthFailedError,
    BadArgumentsError,
    BadConfigError,
    BadVersionError,
    CallCancelledError,
    CannotListenError,
    ConnectionClosedError,
    ConnectionLoss,
    CorruptError,
    DataInconsistency,
    DirectoryLockedError,
    EphemeralOnLocalSessionError,
    InvalidACLError,
    MarshallingError,
    NewConfigNoQuorumError,
    NoAuthError,
    NoChildrenForEphemeralsError,
    NodeExistsError,
    NoLeaderError,
    NoNodeError,
    NotEmptyError,
    NotReadOnlyCallError,
    NoWatcherError,
    OperationTimeoutError,
    QuotaExceededError,
    ReconfigDisabledError,
    ReconfigInProcessError,
    RuntimeInconsistency,
    SessionClosedRequireSaslError,
    SessionExpiredError,
    SessionMovedError,
    StorageError,
    SystemZookeeperError,
    ThrottledOpError,
    UnimplementedError,
    UnknownSessionError,
    ZookeeperError,
)
from zoolet.security import ACL, Id, Permissions

if TYPE_CHECKING:
    from zoolet._calls import Call, Opening
else:

    def __getattr__(name: str) -> object:
        # These need asyncio, which takes longer to import than all the rest.
        if name in ("Call", "Opening"):
            from zoolet import _calls

            return getattr(_calls, name)
        raise AttributeError(f"module 'zoolet' has no attribute {name!r}")


__all__ = [
    "ACL",
    "AsyncBarrier",
    "AsyncChanges",
    "AsyncCounter",
    "AsyncElection",
    "AsyncGroup",
    "AsyncHeld",
    "AsyncLock",
    "AsyncRendezvous",
    "AsyncServer",
    "AsyncSession",
    "AsyncSubscription",
    "AsyncTransaction",
    "AuthFailedError",
    "BadArgumentsError",
    "BadConfigError",
    "BadVersionError",
    "Barrier",
    "Call",
    "CallCancelledError",
    "CannotListenError",
    "Changes",
    "ConnectionClosedError",
    "ConnectionLoss",
    "CorruptError",
    "Counter",
    "DataInconsistency",
    "DigestHash",
    "DigestMode",
    "DirectoryLockedError",
    "Election",
    "EphemeralOnLocalSessionError",
    "Event",
    "EventKind",
    "Group",
    "Held",
    "Id",
    "InvalidACLError",
    "Listener",
    "Lock",
    "MarshallingError",
    "Member",
    "NewConfigNoQuorumError",
    "NoAuthError",
    "NoChildrenForEphemeralsError",
    "NoLeaderError",
    "NoNodeError",
    "NoWatcherError",
    "NodeExistsError",
    "NotEmptyError",
    "NotReadOnlyCallError",
    "Opening",
    "OperationTimeoutError",
    "Participant",
    "Permissions",
    "QuotaExceededError",
    "ReconfigDisabledError",
    "ReconfigInProcessError",
    "Rendezvous",
    "Role",
    "RuntimeInconsistency",
    "Server",
    "ServerEvent",
    "ServerEventKind",
    "Session",
    "SessionClosedRequireSaslError",
    "SessionExpiredError",
    "SessionMovedError",
    "SessionState",
    "Stat",
    "Status",
    "StorageError",
    "Subscription",
    "SystemZookeeperError",
    "ThrottledOpError",
    "Transaction",
    "UnimplementedError",
    "UnknownSessionError",
    "Watch",
    "ZookeeperError",
    "__version__",
    "connect",
    "connect_async",
]

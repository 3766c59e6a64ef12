"""ZooKeeper as a library: a durable, replicated znode tree in your own process.

with zoolet.Server("data") as server, server.session() as zk:
    zk.watch("/config", print)
    if not zk.exists("/config"):
        zk.create("/config", b"v1")
    zk.set("/config", b"v2")
    data, stat = zk.get("/config")
"""

from zoolet._native import Event, Session, Stat, Status, Watch, __version__
from zoolet._server import Server
from zoolet._words import EventKind, Role
from zoolet.exceptions import (
    AuthFailedError,
    BadArgumentsError,
    BadConfigError,
    BadVersionError,
    CannotListenError,
    ConnectionClosedError,
    ConnectionLoss,
    CorruptError,
    DataInconsistency,
    DirectoryLockedError,
    InvalidACLError,
    MarshallingError,
    NewConfigNoQuorumError,
    NoAuthError,
    NoChildrenForEphemeralsError,
    NodeExistsError,
    NoLeaderError,
    NoNodeError,
    NotEmptyError,
    NoWatcherError,
    OperationTimeoutError,
    QuotaExceededError,
    ReconfigDisabledError,
    ReconfigInProcessError,
    RuntimeInconsistency,
    SessionExpiredError,
    StorageError,
    SystemZookeeperError,
    UnimplementedError,
    ZookeeperError,
)

__all__ = [
    "AuthFailedError",
    "BadArgumentsError",
    "BadConfigError",
    "BadVersionError",
    "CannotListenError",
    "ConnectionClosedError",
    "ConnectionLoss",
    "CorruptError",
    "DataInconsistency",
    "DirectoryLockedError",
    "Event",
    "EventKind",
    "InvalidACLError",
    "MarshallingError",
    "NewConfigNoQuorumError",
    "NoAuthError",
    "NoChildrenForEphemeralsError",
    "NoLeaderError",
    "NoNodeError",
    "NoWatcherError",
    "NodeExistsError",
    "NotEmptyError",
    "OperationTimeoutError",
    "QuotaExceededError",
    "ReconfigDisabledError",
    "ReconfigInProcessError",
    "Role",
    "RuntimeInconsistency",
    "Server",
    "Session",
    "SessionExpiredError",
    "Stat",
    "Status",
    "StorageError",
    "SystemZookeeperError",
    "UnimplementedError",
    "Watch",
    "ZookeeperError",
    "__version__",
]

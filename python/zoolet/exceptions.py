"""A class for each error code, under kazoo's name where kazoo has one."""


class ZookeeperError(Exception):
    """The base of them all. Codes above -1000 are ZooKeeper's own numbers."""

    code: int
    outcome_unknown: bool = False
    """Whether a write that failed with this may have happened all the same."""
    failed_part: int | None = None
    """Which part of a transaction failed, counting from 0."""


class SystemZookeeperError(ZookeeperError):
    """Internal error."""

    code = -1


class RuntimeInconsistency(ZookeeperError):
    """Not attempted, because an earlier part of the multi failed."""

    code = -2


class DataInconsistency(ZookeeperError):
    """This replica's data differs from the leader's."""

    code = -3


class ConnectionLoss(ZookeeperError):
    """Contact with the ensemble was lost; a write may or may not have happened."""

    code = -4


class MarshallingError(ZookeeperError):
    """Malformed request."""

    code = -5


class UnimplementedError(ZookeeperError):
    """Operation not supported."""

    code = -6


class OperationTimeoutError(ZookeeperError, TimeoutError):
    """Timed out; a write may or may not have happened."""

    code = -7


class BadArgumentsError(ZookeeperError):
    """Invalid argument."""

    code = -8


class UnknownSessionError(ZookeeperError):
    """The server does not know this session."""

    code = -12


class NewConfigNoQuorumError(ZookeeperError):
    """Too few voters of the new membership are connected and up to date."""

    code = -13


class ReconfigInProcessError(ZookeeperError):
    """Another change of membership is in progress."""

    code = -14


class NoNodeError(ZookeeperError):
    """No such znode."""

    code = -101


class NoAuthError(ZookeeperError):
    """Not permitted by the ACL."""

    code = -102


class BadVersionError(ZookeeperError):
    """Version does not match."""

    code = -103


class NoChildrenForEphemeralsError(ZookeeperError):
    """An ephemeral znode cannot have children."""

    code = -108


class NodeExistsError(ZookeeperError):
    """Znode already exists."""

    code = -110


class NotEmptyError(ZookeeperError):
    """Znode has children."""

    code = -111


class SessionExpiredError(ZookeeperError):
    """Session expired."""

    code = -112


class InvalidACLError(ZookeeperError):
    """Invalid ACL."""

    code = -114


class AuthFailedError(ZookeeperError):
    """Authentication failed."""

    code = -115


class SessionMovedError(ZookeeperError):
    """The session has moved to another server; nothing was done."""

    code = -118


class NotReadOnlyCallError(ZookeeperError):
    """This server is read-only."""

    code = -119


class EphemeralOnLocalSessionError(ZookeeperError):
    """A local session of Apache ZooKeeper cannot own a znode."""

    code = -120


class NoWatcherError(ZookeeperError):
    """No such watch."""

    code = -121


class ReconfigDisabledError(ZookeeperError):
    """Reconfiguration is disabled."""

    code = -123


class SessionClosedRequireSaslError(ZookeeperError):
    """The server requires authentication."""

    code = -124


class QuotaExceededError(ZookeeperError):
    """A limit was exceeded."""

    code = -125


class ThrottledOpError(ZookeeperError):
    """The server is overloaded; nothing was done."""

    code = -127


class BadConfigError(ZookeeperError):
    """Invalid configuration."""

    code = -1001


class DirectoryLockedError(ZookeeperError):
    """Data directory is in use."""

    code = -1002


class CannotListenError(ZookeeperError):
    """Cannot listen on the address."""

    code = -1003


class StorageError(ZookeeperError):
    """Disk operation failed."""

    code = -1004


class CorruptError(ZookeeperError):
    """Stored data is damaged."""

    code = -1005


class NoLeaderError(ZookeeperError):
    """No leader could be reached; nothing was done."""

    code = -1006


class ConnectionClosedError(ZookeeperError):
    """Closed; nothing was done."""

    code = -1007


class CallCancelledError(ZookeeperError):
    """Cancelled; a write may or may not have happened."""

    code = -1008


_BY_CODE = {kind.code: kind for kind in ZookeeperError.__subclasses__()}


def _make(code: int, message: str, outcome_unknown: bool, part: int | None) -> ZookeeperError:
    """The extension makes every error through this."""
    error = _BY_CODE[code](message)
    error.outcome_unknown, error.failed_part = outcome_unknown, part
    return error

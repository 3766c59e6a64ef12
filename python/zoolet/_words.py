"""Enumerations. Each member equals its name in lower case, and prints as that."""

from enum import Enum


class _Word(str, Enum):
    __str__ = str.__str__


class EventKind(_Word):
    """What an Event says."""

    CREATED = "created"
    DELETED = "deleted"
    CHANGED = "changed"
    """The data was set."""
    CHILDREN_CHANGED = "children_changed"
    """A child was added or removed. Only ZooKeeper's own watches say this."""
    ACL_CHANGED = "acl_changed"
    """The ACL was set. Only feeds say this."""
    RESET = "reset"
    """A feed starts afresh. Forget what you knew: PRESENT follows for each znode, then LISTED."""
    PRESENT = "present"
    LISTED = "listed"
    MISSED = "missed"
    """One of ZooKeeper's persistent watches may have missed events: read what you need again."""
    ENDED = "ended"
    """The session has expired, or the watch cannot go on. No event follows."""


class SessionState(_Word):
    """How a session stands with the ensemble."""

    CONNECTED = "connected"
    SUSPENDED = "suspended"
    """Out of touch, and trying to get back."""
    EXPIRED = "expired"
    """Its ephemeral znodes, watches and locks are gone: open another."""
    CLOSED = "closed"


class Role(_Word):
    """What a server is doing."""

    LOOKING = "looking"
    """Electing a leader, or catching up with one."""
    STANDALONE = "standalone"
    LEADER = "leader"
    FOLLOWER = "follower"
    OBSERVER = "observer"
    REPAIRING = "repairing"
    """Not serving while its digest is in doubt."""
    STOPPED = "stopped"
    """Closed, or failed."""


class ServerEventKind(_Word):
    """What a ServerEvent says."""

    ROLE_CHANGED = "role_changed"
    """Its role or its leader has changed."""
    DIVERGED = "diverged"
    """Its digest was wrong. It has stopped answering, and is repairing itself."""
    REPAIRED = "repaired"
    FAILED = "failed"
    """It has stopped for another reason, such as a full disk, and keeps trying to start again."""
    GAVE_UP = "gave_up"
    """It has stopped for good. Close it, and open it again once the cause is mended."""
    OTHER = "other"
    """Only its description says what."""


class DigestMode(_Word):
    """How replicas check their state against each other: the setting digest.mode."""

    REALTIME = "realtime"
    ONLINE = "online"
    OFF = "off"


class DigestHash(_Word):
    """What digests are made of: the setting digest.hash."""

    XXH3 = "xxh3"
    CRC32 = "crc32"
    SHA256 = "sha256"


# For the extension. Rust numbers these two from 1, in the same order.
EVENT_KINDS = dict(enumerate(EventKind, 1))
SESSION_STATES = dict(enumerate(SessionState, 1))
BY_NAME = {kind.__name__: {word.value: word for word in kind} for kind in _Word.__subclasses__()}

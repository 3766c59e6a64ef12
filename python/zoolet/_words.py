"""Enumerations. Each member equals its name in lower case, and prints as that."""

from enum import Enum


class _Word(str, Enum):
    __str__ = str.__str__


class EventKind(_Word):
    """What an Event says."""

    CREATED = "created"
    DELETED = "deleted"
    CHANGED = "changed"
    RESET = "reset"
    """Changes were missed. Forget what you knew: PRESENT follows for each znode there is."""
    PRESENT = "present"
    LISTED = "listed"
    ACL_CHANGED = "aclchanged"
    ENDED = "ended"
    """The session has expired, or its server has failed for good. No event follows."""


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

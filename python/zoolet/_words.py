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
    STOPPED = "stopped"
    """Closed, or failed."""

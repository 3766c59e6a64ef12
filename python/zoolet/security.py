"""Access control lists, under kazoo's names. Kazoo's own ACL objects are accepted too."""

from enum import IntFlag
from typing import NamedTuple

from zoolet._native import make_digest_acl_credential

__all__ = [
    "ACL",
    "ANYONE_ID_UNSAFE",
    "AUTH_IDS",
    "CREATOR_ALL_ACL",
    "OPEN_ACL_UNSAFE",
    "READ_ACL_UNSAFE",
    "Id",
    "Permissions",
    "make_acl",
    "make_digest_acl",
    "make_digest_acl_credential",
]


class Permissions(IntFlag):
    """ZooKeeper's permission bits."""

    READ = 1
    WRITE = 2
    CREATE = 4
    DELETE = 8
    ADMIN = 16
    ALL = 31


class Id(NamedTuple):
    """Somebody, in one of the schemes "world", "auth", "digest" and "ip"."""

    scheme: str
    id: str


class ACL(NamedTuple):
    """One entry of a znode's access control list."""

    perms: int
    id: Id

    @classmethod
    def digest(cls, perms: int, user: str, password: str) -> "ACL":
        """Grants `perms` to whoever calls add_auth("digest", "user:password")."""
        return cls(perms, Id("digest", make_digest_acl_credential(user, password)))


ANYONE_ID_UNSAFE = Id("world", "anyone")
AUTH_IDS = Id("auth", "")
"""Stands for the identities of the session that sets the ACL."""

OPEN_ACL_UNSAFE = [ACL(Permissions.ALL, ANYONE_ID_UNSAFE)]
READ_ACL_UNSAFE = [ACL(Permissions.READ, ANYONE_ID_UNSAFE)]
CREATOR_ALL_ACL = [ACL(Permissions.ALL, AUTH_IDS)]


def make_acl(
    scheme: str,
    credential: str,
    read: bool = False,
    write: bool = False,
    create: bool = False,
    delete: bool = False,
    admin: bool = False,
    all: bool = False,
) -> ACL:
    """An entry that grants the permissions that are true."""
    asked = (read, write, create, delete, admin)
    return _entry(sum(1 << bit for bit, it in enumerate(asked) if it or all), scheme, credential)


def make_digest_acl(
    username: str,
    password: str,
    read: bool = False,
    write: bool = False,
    create: bool = False,
    delete: bool = False,
    admin: bool = False,
    all: bool = False,
) -> ACL:
    """As make_acl, for whoever calls add_auth("digest", "username:password")."""
    credential = make_digest_acl_credential(username, password)
    return make_acl("digest", credential, read, write, create, delete, admin, all)


def _entry(perms: int, scheme: str, id: str) -> ACL:
    """The extension makes every entry through this."""
    return ACL(Permissions(perms), Id(scheme, id))

"""Sessions across the network."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, cast

from zoolet import _native
from zoolet._host import Keeper, as_pairs
from zoolet._native import AsyncSession, Session

if TYPE_CHECKING:
    from zoolet._calls import Opening
    from zoolet._native import _Acl, _AuthData


def connect(
    hosts: str,
    timeout: float = 10.0,
    *,
    wait: float = 10.0,
    auth_data: _AuthData = (),
    default_acl: _Acl | None = None,
    settings: Mapping[str, object] | None = None,
) -> Session:
    """Opens a session with Zoolet or Apache ZooKeeper. It moves between servers by itself.

    Args:
        hosts: Such as "a:2181,b:2181". If a path follows, the session sees that znode as its root.
        timeout: How many seconds the session outlives its last contact, within the server's limits.
        wait: How many seconds to look for a server before raising NoLeaderError.
        auth_data: The (scheme, credential) pairs to prove before anything else.
        default_acl: What znodes get where no ACL is given. Without it, anyone may use them.
        settings: Properties of ZooKeeper's Java client, such as {"jute.maxbuffer": 4 << 20}.
    """
    options = (hosts, timeout, wait, auth_data, default_acl, as_pairs(settings))
    return cast(Session, _native.connect(Keeper(), False, *options))


def connect_async(
    hosts: str,
    timeout: float = 10.0,
    *,
    wait: float = 10.0,
    auth_data: _AuthData = (),
    default_acl: _Acl | None = None,
    settings: Mapping[str, object] | None = None,
) -> Opening[AsyncSession]:
    """As connect, for asyncio. Await the result, or use it in `async with`."""
    options = (hosts, timeout, wait, auth_data, default_acl, as_pairs(settings))
    return cast("Opening[AsyncSession]", _native.connect(Keeper(), True, *options))

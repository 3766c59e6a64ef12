"""Moving from Apache ZooKeeper."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from zoolet import _native
from zoolet._host import Keeper, as_pairs

if TYPE_CHECKING:
    from _typeshed import StrPath


class Imported(NamedTuple):
    """What import_zookeeper brought over."""

    zxid: int
    """ZooKeeper's last transaction."""
    znodes: int
    sessions: int
    snapshot: Path | None
    """The snapshot that was read."""
    transactions: int
    """How many were replayed over it."""
    digest_agrees_at: int | None
    """The last zxid at which ZooKeeper had stored a digest, if the znodes agreed with it there."""
    warnings: list[str]
    """What the operator should read before going on."""


def import_zookeeper(
    source: StrPath,
    directory: StrPath,
    *,
    source_log: StrPath | None = None,
    accept_incomplete_log: bool = False,
    accept_wrong_digest: bool = False,
    id: int | None = None,
    members: Mapping[int, str] | None = None,
    secret: str | bytes | None = None,
    settings: Mapping[str, object] | None = None,
) -> Imported:
    """Makes a new server's directory from that of a stopped Apache ZooKeeper server.

    ZooKeeper's files are only read, and a failure or Ctrl-C leaves `directory` as it was.

    Args:
        source: ZooKeeper's dataDir.
        directory: The new server's, which must hold no data. It, id, members, secret and settings
            are as Server() will be given them.
        source_log: ZooKeeper's dataLogDir, if it had one.
        accept_incomplete_log: Go on if the transaction log is missing or cut short, and so
            perhaps lose writes.
        accept_wrong_digest: Go on if the znodes differ from ZooKeeper's own digest of them.
    """
    config = _native.Config(directory, id, members, secret).amended(None, as_pairs(settings))
    accepted = (accept_incomplete_log, accept_wrong_digest)
    with Keeper() as keeper:
        return Imported(*_native.import_zookeeper(keeper, source, source_log, config, *accepted))

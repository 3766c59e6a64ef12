"""What a server without a quorum does with `readonlymode.enabled`."""

import shutil

import pytest
from kazoo import exceptions
from kazoo.protocol.states import KeeperState
from kazoo.security import make_digest_acl

from . import raw
from .raw import Raw
from .support import children_on, log, until

ENABLED = {"readonlymode.enabled": "true", "electionTimeoutMs": 300}
ACCEPTS_READ_ONLY = b"\1"
NOT_READ_ONLY = -119


def cut_off(ensemble):
    """Leaves one server running, and waits until it is read-only."""
    survivor, *others = ensemble.members
    children_on(survivor, "/")
    for member in others:
        member.kill()
    until(lambda: survivor.ask("isro") == "ro", "read-only mode")
    return survivor


def test_reads_go_on_under_their_acls_until_the_quorum_is_back(cluster, client):
    ensemble = cluster(3, ENABLED)
    writer = client(ensemble.leader())
    writer.create("/open", b"1")
    writer.create("/locked", b"2", acl=[make_digest_acl("ann", "a", all=True)])
    writer.stop()
    survivor = cut_off(ensemble)
    assert survivor.mode() == "read-only"

    zk = client(survivor, read_only=True)
    assert zk.client_state == KeeperState.CONNECTED_RO
    assert zk.get("/open")[0] == b"1"
    with pytest.raises(exceptions.NoAuthError):
        zk.get("/locked")
    zk.add_auth("digest", "ann:a")
    assert zk.get("/locked")[0] == b"2"
    with pytest.raises(exceptions.NotReadOnlyCallError):
        zk.set("/open", b"3")

    ensemble.members[1].start()
    until(lambda: zk.client_state == KeeperState.CONNECTED, "the client to be served in full")
    assert zk.set("/open", b"4").version == 1


def test_who_is_admitted_and_what_is_refused(cluster):
    ensemble = cluster(3, ENABLED)
    with Raw(ensemble.members[0]) as earlier:
        survivor = cut_off(ensemble)
    for turned_away in (
        {"flag": b"\0"},
        {"flag": b""},
        {"flag": ACCEPTS_READ_ONLY, "resume": earlier.session},
        {"flag": ACCEPTS_READ_ONLY, "seen": 1 << 60},
    ):
        with pytest.raises(ConnectionError):
            Raw(survivor, **turned_away)

    with Raw(survivor, flag=ACCEPTS_READ_ONLY) as zk:
        assert zk.grant.endswith(b"\1")
        for opcode, body in [
            (raw.CREATE, raw.creation("/a")),
            (raw.MULTI, raw.multi()),
            (raw.SYNC, raw.sized("/")),
        ]:
            assert zk.call(opcode, body).error == NOT_READ_ONLY
        assert not zk.exists("/a", watch=True)
    with Raw(survivor, flag=ACCEPTS_READ_ONLY, resume=zk.session) as again:
        assert again.session == zk.session
        again.must(raw.CLOSE)
        assert raw.rest(again.socket) == b""
    with Raw(survivor, flag=ACCEPTS_READ_ONLY, timeout=500) as silent:
        assert raw.rest(silent.socket) == b""


def test_only_a_server_that_has_its_data_and_the_setting_is_read_only(cluster):
    ensemble = cluster(3, ENABLED)
    emptied, unwilling, willing = ensemble.members
    for member in ensemble.members:
        children_on(member, "/")
    for member in ensemble.members:
        member.kill()
    shutil.rmtree(emptied.data)
    emptied.configure(ensemble.members, ensemble.settings)
    unwilling.amend({"readonlymode.enabled": "false"})
    for member, expected in [(emptied, "null"), (unwilling, "null"), (willing, "ro")]:
        member.log.unlink()
        member.start()
        until(lambda member=member: "cannot reach" in log(member), "the others to be missed")
        until(lambda member=member, expected=expected: member.ask("isro") == expected)
        if expected == "null":
            with pytest.raises(ConnectionError):
                Raw(member, flag=ACCEPTS_READ_ONLY)
        member.kill()

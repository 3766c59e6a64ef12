"""The modes that expire, ACLs and transactions."""

import copy
import pickle
import queue

import kazoo.security
import pytest

import zoolet
from zoolet import ACL, Permissions, security


def test_ttl_and_container_znodes_go_by_themselves(zk):
    events = queue.SimpleQueue()
    zk.create("/minutes", ttl=900)
    zk.create("/box", container=True)
    zk.watch("/box", events.put)
    assert zk.create("/box/t", ttl=0.001, sequence=True) == "/box/t0000000000"
    assert events.get().kind == "deleted"
    assert zk.exists("/minutes")


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"ephemeral": True, "ttl": 1}, ValueError, "only one of"),
        ({"ephemeral": True, "container": True}, ValueError, "only one of"),
        ({"container": True, "sequence": True}, ValueError, "sequence"),
        ({"ttl": -1}, ValueError, "ttl"),
        ({"ttl": 0}, zoolet.BadArgumentsError, "TTL"),
        ({"ttl": float("inf")}, zoolet.BadArgumentsError, "TTL"),
        ({"acl": []}, zoolet.InvalidACLError, "/a"),
        ({"acl": ["world"]}, TypeError, "an acl entry must be"),
    ],
)
def test_a_bad_create_is_refused(zk, options, error, words):
    with pytest.raises(error, match=words):
        zk.create("/a", **options)
    assert zk.exists("/a") is None


def test_acls_bind_until_the_session_authenticates(server, zk):
    anns = ACL.digest(Permissions.ALL, "ann", "secret")
    assert anns == kazoo.security.make_digest_acl("ann", "secret", all=True)
    zk.create("/a", b"x", [anns])
    with pytest.raises(zoolet.NoAuthError):
        zk.get("/a")
    zk.add_auth("digest", "ann:secret")
    assert zk.get_acls("/a") == ([anns], zk.exists("/a"))

    with pytest.raises(zoolet.BadVersionError):
        zk.set_acls("/a", security.OPEN_ACL_UNSAFE, version=3)
    acls = security.CREATOR_ALL_ACL + kazoo.security.READ_ACL_UNSAFE
    assert zk.set_acls("/a", acls, version=0).aversion == 1
    assert zk.get_acls("/a")[0] == [anns, *security.READ_ACL_UNSAFE]
    assert zk.get_acls("/a")[0][1].id.scheme == "world"

    with server.session() as other:
        with pytest.raises(zoolet.NoAuthError):
            other.set("/a", b"")
        other.add_auth("digest", b"ann:secret")
        other.set("/a", b"")
        with pytest.raises(zoolet.AuthFailedError, match="unknown"):
            other.add_auth("unknown", "")


def test_a_transaction_gives_the_result_of_each_part(zk):
    zk.create("/a")
    zk.create("/old")
    transaction = zk.transaction()
    transaction.check("/a", 0)
    transaction.create("/a/n", b"new", security.READ_ACL_UNSAFE, ephemeral=True, sequence=True)
    transaction.set_data("/a", b"set")
    transaction.delete("/old", version=0)
    assert zk.exists("/old")
    assert transaction.commit() == [True, "/a/n0000000000", zk.exists("/a"), True]
    acls, stat = zk.get_acls("/a/n0000000000")
    assert (acls, stat.ephemeralOwner) == (security.READ_ACL_UNSAFE, zk.id)
    assert zk.exists("/old") is None
    for again in (transaction.commit, lambda: transaction.delete("/a")):
        with pytest.raises(ValueError, match="already"):
            again()


def test_a_with_block_commits_all_or_nothing(zk):
    with (
        pytest.raises(zoolet.NoNodeError, match="/none") as raised,
        zk.transaction() as transaction,
    ):
        transaction.create("/a")
        transaction.delete("/none")
    assert (raised.value.failed_part, raised.value.outcome_unknown) == (1, False)
    assert transaction.results is None
    with pytest.raises(KeyError), zk.transaction() as transaction:
        transaction.create("/a")
        raise KeyError
    assert zk.exists("/a") is None
    with zk.transaction() as transaction:
        transaction.create("/a")
    assert zk.exists("/a")
    with zk.transaction() as transaction:
        assert transaction.commit() == []


def test_a_stat_is_pickled_and_copied(zk):
    zk.create("/a/b/c", makepath=True)
    for _ in range(3):
        zk.set("/a", b"four")
    for stat in (zk.exists("/a"), zk.exists(zk.create("/e", ephemeral=True))):
        assert pickle.loads(pickle.dumps(stat)) == copy.deepcopy(stat) == stat


@pytest.mark.parametrize("right", ["read", "write", "create", "delete", "admin", "all"])
@pytest.mark.parametrize("make", ["make_acl", "make_digest_acl"])
def test_acl_entries_are_made_as_kazoo_makes_them(make, right):
    ours, theirs = (getattr(module, make) for module in (zoolet.security, kazoo.security))
    assert ours("one", "two", **{right: True}) == theirs("one", "two", **{right: True})

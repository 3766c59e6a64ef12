"""Mistakes get an error that names the cause, and harm neither data nor other clients."""

import socket

import pytest

from benches.ensemble import free_port

from . import raw
from .raw import Raw
from .support import children_on, files, fill, log, refusal, until_logged


@pytest.fixture
def member(shared, root):
    """A server with a client and a znode that must both come to no harm."""
    member = shared.members[0]
    with Raw(member) as bystander:
        bystander.create(root, b"safe")
        yield member
        assert (bystander.get(root), bystander.children(root)) == (b"safe", [])
        bystander.set(root, b"still served")


@pytest.mark.parametrize(
    ("opening", "cause"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", 'it began with "GET "'),
        (b"\x1b[2J", r'it began with "\x1b[2J"'),
        (raw.ints(-1), r'it began with "\xff\xff\xff\xff"'),
        (raw.sized(b"short"), "its connect request is"),
    ],
)
def test_a_connection_that_opens_with_nonsense(member, opening, cause):
    with raw.dial(member) as connection:
        connection.sendall(opening)
        assert raw.rest(connection) == b""
    until_logged(member, cause)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (raw.ints(1 << 20), "1048576 bytes, but must be from 0 to 1048575 (jute.maxbuffer)"),
        (raw.ints(2**31 - 1), "2147483647 bytes"),
        (raw.ints(-7), "-7 bytes"),
        (raw.sized(b"abc"), "a request's header is"),
    ],
)
def test_a_bad_frame_ends_the_connection_but_not_the_session(member, frame, cause):
    with Raw(member) as zk:
        zk.socket.sendall(frame)
        assert raw.rest(zk.socket) == b""
    until_logged(member, cause)
    with Raw(member, resume=zk.session) as again:
        assert again.session == zk.session


def test_a_request_cut_short_does_nothing(member, root):
    with Raw(member) as zk:
        zk.socket.sendall(
            raw.request(raw.SET, raw.sized(root) + raw.sized("x") + raw.ints(-1))[:-1]
        )
        zk.socket.shutdown(socket.SHUT_WR)
        assert raw.rest(zk.socket) == b""


def test_a_body_that_cannot_be_decoded_is_answered(member, root):
    with Raw(member) as zk:
        huge_acl_count = raw.sized(f"{root}/a") + raw.sized(b"") + raw.ints(2**31 - 1)
        for body in [b"", raw.ints(1000) + b"/a", huge_acl_count]:
            assert zk.call(raw.CREATE, body).error == raw.MARSHALLING
        assert zk.exists(root)


@pytest.mark.parametrize("name", [b"", b".", b"..", b"a\0b", b"\x1b", b"\xff", "😀".encode()])
def test_a_bad_path(member, root, name):
    with Raw(member) as zk:
        path = root.encode() + b"/" + name
        assert zk.call(raw.CREATE, raw.creation(path)).error == raw.BAD_ARGUMENTS
        assert zk.exists(root)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("clientPort", "99999"),
        ("tickTime", "soon"),
        ("server.2", "nowhere"),
        ("quorum.auth.enableSasl", "true"),
        ("peerSecretFile", "absent"),
        ("dataDir", "zoo.cfg"),
    ],
)
def test_a_bad_setting(cluster, key, value):
    member = cluster(3, {key: value}, start=False).members[0]
    before = files(member.data)
    message = refusal(member)
    assert value in message and (key in message or key == "dataDir")
    assert files(member.data) == before


def test_a_misspelt_key_is_a_warning_that_names_the_right_one(cluster):
    text = log(cluster(1, {"maxClientCnxs": 5}).leader())
    assert "maxClientCnxs" in text and "maxClientCnxns" in text


@pytest.mark.parametrize("purpose", ["clients", "peers"])
def test_a_taken_port(cluster, purpose):
    member = cluster(start=False).members[0]
    port = member.port if purpose == "clients" else member.peer_port
    with socket.create_server((member.host, port)):
        message = refusal(member)
    assert f"cannot listen for {purpose} on {member.host}:{port}: Address already in use" in message


def test_a_directory_in_use(cluster):
    ensemble = cluster(1)
    member = ensemble.leader()
    names = fill(member, "/a", 5)
    member.amend({"clientPort": free_port()})
    assert 'data" is in use by another server' in refusal(member)
    member.amend({"clientPort": member.port})
    ensemble.restart()
    assert children_on(member, "/a") == names


def test_a_directory_of_zookeepers(cluster):
    member = cluster(1, start=False).members[0]
    (member.data / "version-2").mkdir()
    (member.data / "version-2" / "snapshot.0").write_bytes(b"ZKSN")
    assert "ZooKeeper" in refusal(member)

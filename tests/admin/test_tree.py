"""What the console is told of the tree."""

import base64
import os

from kazoo.security import make_acl, make_digest_acl

from tests.ensemble.raw import Raw
from tests.ensemble.support import Background, fill

from .support import api, get


def names(server, path, **parameters):
    """All the children, a page at a time."""
    found, more = [], True
    while more:
        page = api(server, "children", path=path, after=found[-1] if found else "", **parameters)
        found += [child["name"] for child in page["children"]]
        more = page["more"]
    return found


def test_acls_decide_what_is_shown(served, client):
    server = served().leader()
    zk = client(server, auth_data=[("digest", "ann:pä:ss")])
    zk.create("/anns", b"hers", [make_digest_acl("ann", "pä:ss", all=True)])
    zk.create("/anns/inner")
    zk.create("/local", b"near", [make_acl("ip", "127.0.0.1", read=True)])
    for what in ["znode", "children"]:
        assert [api(server, what, it, path="/anns") for it in (None, "ann:wrong")] == [403, 403]
        assert api(server, what, path="/local") == 403, "the address may be a proxy's"
    assert api(server, "children", path="/")["children"][0] == {"name": "anns", "readable": False}
    for login in ["ann:pä:ss", "super:secret"]:
        znode = api(server, "znode", login, path="/anns")
        assert base64.b64decode(znode["data"]) == b"hers"
        assert znode["acl"] == [{"scheme": "digest", "id": "ann:x", "perms": 31}]
        assert names(server, "/anns", login=login) == ["inner"]
    status = lambda header: get(server.http, "/api/znode?path=/anns", {"Authorization": header})[0]  # noqa: E731
    assert [status(it) for it in ("digest super:secret", "Basic !", "Bearer a")] == [200, 400, 400]
    assert [api(server, "znode", path=it) for it in ("/none", "", "/a/", "/\0")] == [
        404,
        *[400] * 3,
    ]


def test_enforced_authentication_holds_here_too(served, tmp_path):
    jaas = tmp_path / "jaas.conf"
    module = "org.apache.zookeeper.server.auth.DigestLoginModule"
    jaas.write_text(f'Server {{ {module} required user_bob="right"; }};')
    settings = {"java.security.auth.login.config": jaas, "sessionRequireClientSASLAuth": "true"}
    server = served(1, settings).leader()
    for what in ["znode", "children"]:
        for login in [None, "bob:wrong", "nobody:right"]:
            assert api(server, what, login, path="/") == api(server, what, login, path="/no") == 403
    assert names(server, "/", login="bob:right") == ["zookeeper"]


def test_a_hidden_tree_is_hidden_from_every_path(served):
    server = served(1, {"admin.showZnodes": "false", "4lw.commands.whitelist": "*"}).leader()
    for path in ["/api/znode?path=/", "/api/children?path=/", "/commands/dump", "/commands/wchp"]:
        assert "admin.showZnodes" in get(server.http, path).text


def test_pages_miss_no_child_while_others_are_deleted(served):
    server = served().leader()
    children = sorted(fill(server, "/many", 20_000, size=0))
    doomed = iter(name for name in children if "77" not in name)
    with Raw.when_serving(server) as raw:

        def delete():
            if name := next(doomed, None):
                raw.delete(f"/many/{name}")

        with Background(delete) as deleting:
            deleting.advance()
            assert names(server, "/many", contains="77") == [it for it in children if "77" in it]


def test_the_longest_names_and_values_come_in_parts(served):
    server = served().leader()
    value, long = os.urandom(1_000_000), [f"{number:02}" + "é" * 16_000 for number in range(20)]
    with Raw.when_serving(server) as raw:
        raw.create("/big", value)
        raw.create_all([f"/big/{name}" for name in long])
    data = b""
    while part := base64.b64decode(api(server, "znode", path="/big", offset=len(data))["data"]):
        assert len(part) <= 65_536
        data += part
    assert data == value
    assert len(api(server, "children", path="/big")["children"]) < 20
    assert names(server, "/big") == long
    assert api(server, "znode", path=f"/big/{long[0]}")["stat"]["dataLength"] == 0

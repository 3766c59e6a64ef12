import base64
import json
import random

from .support import HOSTILE

ANN = "digest:ann:secret"


def lines(*znodes):
    return "".join(json.dumps(znode) + "\n" for znode in znodes).encode()


def contents(zoolet, root):
    exported = zoolet.json("export", root)
    return [it | {"path": it["path"].removeprefix(root), "stat": None} for it in exported]


def test_a_subtree_goes_to_apache_zookeeper_and_back_unchanged(ours, theirs):
    ours, theirs, chance = ours.as_user(ANN), theirs.as_user(ANN), random.Random(1)
    names = ['quo"te', "sp ace", "back\\slash", "é中", "\u202e", *(f"n{n}" for n in range(300))]
    values = [HOSTILE, b"", b"\0\n", *(chance.randbytes(n) for n in range(len(names) - 3))]
    znodes = [
        {"path": f"/trip/{name}", "data_base64": base64.b64encode(value).decode()}
        for name, value in zip(names, values, strict=True)
    ]
    # Its own list does not let its child be created.
    sealed = {"path": "/trip/sealed", "acl": ["world:anyone:r"]}
    secret = {"path": "/trip/sealed/secret", "data": "hush", "acl": ["auth::cdrwa"]}
    ours("load", "-", stdin=lines(secret, sealed, *znodes))
    assert ours.run("get", '/trip/quo"te').stdout == HOSTILE
    assert ours("acl", "/trip/sealed") == "world:anyone:r\n"
    theirs("load", "-", "--to", "/far/away", stdin=ours.run("export", "/trip").stdout)
    ours("load", "-", "--to", "/back", stdin=theirs.run("export", "/far/away").stdout)
    before = contents(ours, "/trip")
    assert len(before) == len(names) + 3
    assert contents(theirs, "/far/away") == before == contents(ours, "/back")


def test_nothing_is_loaded_unless_all_can_be(zoolet, root):
    first = lines({"path": f"{root}/new"})
    for wrong in [
        b'{"path": "/cut',
        b"[]",
        b"\xff",
        first,
        lines({"path": "relative"}),
        lines({"path": "/a", "dta": "typo"}),
        lines({"path": "/a", "data": 7}),
        lines({"path": "/a", "data_base64": "!"}),
        lines({"path": "/a", "acl": ["world"]}),
    ]:
        assert "line 2" in zoolet.fails(1, "load", "-", stdin=first + wrong)
    assert "empty" in zoolet.fails(1, "load", "-")
    both = first + lines({"path": root, "data": "new"})
    assert "not below" in zoolet.fails(1, "load", "-", "--to", f"{root}/to", stdin=both)
    zoolet.fails(6, "load", "-", stdin=both)
    assert zoolet("ls", root) == ""
    assert zoolet("load", "-", "--keep", stdin=both) == "Created 1 znode; 1 kept.\n"
    assert zoolet("get", root) == ""
    assert zoolet.json("load", "-", "--overwrite", stdin=both)[0]["replaced"] == 2
    assert zoolet("get", root) == "new"


def test_an_export_has_no_silent_gap(zoolet, root):
    ann = zoolet.as_user(ANN)
    ann("create", f"{root}/a", "--acl", "auth::cdrwa", "--acl", "world:anyone:r")
    assert "--no-acl" in zoolet.fails(7, "export", root)
    assert len(zoolet.json("export", root, "--no-acl")) == 2
    ann("acl", f"{root}/a", "auth::cdrwa")
    assert f"{root}/a" in zoolet.fails(7, "export", root, "--no-acl")


def test_ephemeral_znodes_are_not_made_to_last(zoolet, root):
    script = f"create {root}/lock --ephemeral\nexport {root}\n".encode()
    exported = zoolet.run("shell", stdin=script).stdout.split(b"\n", 1)[1]
    assert zoolet.json("load", "-", "--keep", stdin=exported)[0]["ephemeral"] == 1
    assert zoolet("ls", root) == ""

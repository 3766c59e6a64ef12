import base64
import json
import random

from tests.ensemble.support import LIMIT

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


def test_overwriting_keeps_what_a_line_does_not_give(zoolet, root):
    zoolet("set", root, "precious")
    zoolet("load", "-", "--overwrite", stdin=lines({"path": root, "acl": ["world:anyone:rwa"]}))
    assert (zoolet("get", root), zoolet("acl", root)) == ("precious", "world:anyone:rwa\n")
    zoolet("load", "-", "--overwrite", stdin=lines({"path": root, "data": ""}))
    assert (zoolet("get", root), zoolet("acl", root)) == ("", "world:anyone:rwa\n")


def test_a_load_that_the_server_refuses_is_taken_back(zoolet, root):
    ann = zoolet.as_user(ANN)
    sealed = lines({"path": f"{root}/s", "acl": ["world:anyone:r"]}, {"path": f"{root}/s/a"})
    refused = lines({"path": f"{root}/s/b", "acl": ["world:bob:r"]}, {"path": f"{root}/t"})
    assert "nothing was loaded" in zoolet.fails(7, "load", "-", stdin=sealed)
    assert "nothing was loaded" in ann.fails(2, "load", "-", stdin=sealed + refused)
    assert zoolet("ls", root) == ""
    lasting = sealed.replace(b"anyone:r", b"anyone:cr")
    assert "2 new znodes stayed" in zoolet.fails(2, "load", "-", stdin=lasting + refused)
    assert zoolet("ls", "-R", root) == f"{root}/s\n{root}/s/a\n"


def test_an_empty_name_in_a_script_changes_nothing(zoolet, root):
    zoolet("create", f"{root}/child")
    before = zoolet("export", root)
    for words in [["rm", "-r", "{}"], ["set", "{}", "x"], ["acl", "-R", "{}", "world:anyone:r"]]:
        for path in [f"{root}/", f"{root}//child"]:
            command = [word.format(path) for word in words]
            assert "empty name" in zoolet.fails(2, *command)
            assert "empty name" in zoolet.fails(2, "shell", stdin=" ".join(command).encode())
    line = lines({"path": "/any", "data": "x"})
    zoolet.fails(2, "load", "-", "--overwrite", "--to", f"{root}/", stdin=line)
    assert zoolet("export", root) == before


def test_a_closed_pipe_does_not_leave_changes_half_made(ours):
    paths = [f"/unread/{number}" for number in range(600)]
    ours("load", "-", stdin=lines(*({"path": path} for path in paths)))

    def unread(*arguments):
        with ours.start(*arguments, "--json") as process:
            process.stdout.close()
            assert process.wait(LIMIT) == 0

    unread("acl", "-R", "/unread", "world:anyone:dr")
    assert {it["acl"][0] for it in ours.json("export", "/unread")} == {"world:anyone:dr"}
    unread("rm", *paths)
    assert ours("ls", "/unread") == ""

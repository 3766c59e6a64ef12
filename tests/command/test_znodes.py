import base64
import json
import os
import socket
import subprocess

from tests.ensemble.support import BINARY, LIMIT

from .support import HOSTILE, Zoolet, interrupt

ANN = "digest:ann:secret"


def test_any_bytes_go_in_and_come_out(zoolet, root, tmp_path):
    path, everything = f"{root}/a", bytes(range(256)) * 1000
    zoolet("create", path, "-", stdin=everything)
    assert zoolet.run("get", path).stdout == everything
    assert base64.b64decode(zoolet.json("get", path)[0]["data_base64"]) == everything
    (tmp_path / "file").write_bytes(b"line\n")
    for given, data in [([b"\xff"], b"\xff"), (["-1"], b"-1"), ([""], b"")]:
        zoolet("set", path, *given)
        assert zoolet.run("get", path).stdout == data
    assert zoolet.json("set", path, "--file", tmp_path / "file")[0]["stat"]["version"] == 4
    assert "give the data" in zoolet.fails(2, "set", path)
    assert "jute.maxbuffer" in zoolet.fails(2, "set", path, "-", stdin=bytes(2 << 20))
    assert zoolet.json("get", path)[0]["data"] == "line\n"


def test_each_kind_of_failure_has_its_exit_status(zoolet, root):
    assert "-p creates" in zoolet.fails(5, "create", f"{root}/a/b")
    zoolet("create", "-p", f"{root}/a/b")
    for command in ["get", "stat", "ls", "tree", "acl", "rm", "export"]:
        assert f"{root}/none" in zoolet.fails(5, command, f"{root}/none")
    assert json.loads(zoolet.fails(6, "create", root, "--json"))["error"] == "NodeExists"
    assert "-r deletes" in zoolet.fails(6, "rm", root)
    zoolet.fails(6, "rm", f"{root}/a/b", "--if-version", "3")
    for path in ["relative", "", f"{root}/", "/"]:
        zoolet.fails(2, "rm", "-r", path)
    assert zoolet.json("rm", "-rf", root, root) == [
        {"path": root, "deleted": 3},
        {"path": root, "deleted": 0},
    ]


def test_no_server_is_exit_status_4():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        nobody = Zoolet(f"127.0.0.1:{deaf.getsockname()[1]}")
        assert nobody.server in nobody.fails(4, "ls", "--timeout", "200ms")
        assert "unreachable" in nobody("status", status=4)


def test_listings_are_in_order_and_go_around_what_may_not_be_read(zoolet, root):
    for path in ["b/y/deep", "b/x", "a"]:
        zoolet("create", "-p", f"{root}/{path}", "12345")
    zoolet.as_user(ANN)("create", "-p", f"{root}/c/hidden", "--acl", "auth::cdrwa")
    assert zoolet("ls", f"{root}/") == "a\nb\nc\n"
    assert zoolet("ls", "-l", root).split()[:3] == ["5", "0", "0"]
    below = [f"{root}/{path}" for path in ["a", "b", "b/x", "b/y", "b/y/deep", "c"]]
    assert zoolet("ls", "-R", root).split() == below
    assert zoolet("tree", root, "--depth", "2").splitlines() == [
        root,
        "├── a",
        "├── b",
        "│   ├── x",
        "│   └── y (1 below)",
        "└── c (not readable)",
    ]
    zoolet.fails(7, "ls", f"{root}/c")
    assert zoolet("ls", "--server", f"{zoolet.server}{root}/b") == "x\ny\n"


def test_kinds_of_znode(zoolet, root):
    assert zoolet("create", f"{root}/", "--sequential") == f"{root}/0000000000\n"
    zoolet("create", f"{root}/box", "--container")
    with zoolet.start("create", f"{root}/held", "--ephemeral") as holder:
        assert holder.stdout.readline() == f"{root}/held\n"
        assert zoolet.json("stat", f"{root}/held")[0]["stat"]["ephemeral_owner"].startswith("0x")
        assert interrupt(holder) == 0
    zoolet.fails(5, "stat", f"{root}/held")


def test_acls_and_identities_from_each_source(zoolet, root, tmp_path):
    zoolet("create", f"{root}/a")
    hashed = zoolet("hash-password", "ann", stdin=b"secret\n").strip()
    zoolet("acl", "-R", root, f"digest:{hashed}:rwa", "ip:10.0.0.0/8:r")
    zoolet.fails(7, "get", f"{root}/a")
    settings = tmp_path / "settings"
    settings.write_text(f"# Ann's\nauth = {ANN}\njute.maxbuffer=5000\n")
    expected = f"digest:{hashed}:rwa\nip:10.0.0.0/8:r\n"
    assert zoolet("acl", root, "--auth", ANN) == expected
    assert zoolet("acl", root, "--settings", settings) == expected
    for variables in [{"ZOOLET_SETTINGS": str(settings)}, {"ZOOLET_WITH": f"auth={ANN}"}]:
        assert Zoolet(zoolet.server, **variables)("acl", f"{root}/a") == expected
    zoolet.as_user(ANN).fails(6, "acl", root, "world:anyone:r", "--if-version", "0")
    assert "cdrwa" in zoolet.fails(2, "acl", root, "world:anyone:x")
    assert "no.such.key" in zoolet.fails(2, "ls", "--with", "no.such.key=1")
    for text in ["hunter2", "auth=hunter2", "auth=digest:hunter2"]:
        settings.write_text(text)
        assert "hunter2" not in zoolet.fails(2, "ls", "--settings", settings)


def test_no_znode_steers_a_terminal(ours):
    path = "/hostile/\u202egpj.exe"
    ours("create", "-p", path, "-", "--acl", "digest:\x1b[2J:hash:r", "--acl", "world:anyone:cdrwa")
    ours("set", path, "-", stdin=HOSTILE)
    ours("create", "/hostile/text", "-", stdin=HOSTILE.replace(b"\xff", b""))
    watch = ["watch", "-R", "/hostile", "--initial", "--count", "0"]
    listings = [["ls", "-l", "/hostile"], ["ls", "-R", "/hostile"], ["tree", "/hostile"], watch]
    others = [["get", path], ["get", "/hostile/text"], ["acl", path], ["export", "/hostile"]]
    for command in [*listings, *others, ["create", path]]:
        for form in [[], ["--json"]]:
            with ours.on_terminal(*command, *form) as terminal:
                terminal.finish()
            shown = terminal.shown.decode().replace("\r\n", "")
            assert "\\" in shown and shown.isprintable(), (command, shown)
    with ours.on_terminal("get", path) as terminal:
        terminal.expect(r"\x1b]0;owned\x07\u{9b}2J\u{202e}\xff\r")


def test_a_closed_pipe_is_quiet_and_a_full_disk_is_not(ours):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed, open("/dev/full", "wb") as full:
        for output, status in [(closed, 0), (full, 1)]:
            streams = {"stdout": output, "stderr": subprocess.PIPE}
            done = subprocess.run([BINARY, "tree"], env=ours.env, timeout=LIMIT, **streams)
            assert (done.returncode, bool(done.stderr)) == (status, status != 0)


def test_watching(zoolet, root):
    path = f"{root}/a"
    with zoolet.start("watch", "-R", root, "--initial", "--json", "--count", "3") as watch:

        def heard():
            event = json.loads(watch.stdout.readline())
            return event["event"], event["path"], event.get("data")

        assert [heard()[0] for _ in range(3)] == ["reset", "present", "listed"]
        zoolet("create", path, "1")
        assert heard() == ("created", path, "1")
        zoolet("set", path, "2")
        assert heard() == ("changed", path, "2")
        zoolet("rm", path)
        assert heard() == ("deleted", path, None)
        assert watch.wait(LIMIT) == 0
    with zoolet.start("watch", path) as watch:
        assert "Watching" in watch.stderr.readline()
        zoolet("create", path, "two\nlines")
        assert watch.stdout.readline().endswith(f" created {path} = two\\nlines\n")
        assert interrupt(watch) == 0


def test_what_apache_zookeeper_cannot_do_is_refused_with_the_reason(theirs, tmp_path):
    assert "Apache ZooKeeper" in theirs.fails(1, "watch", "/", "--after", "0x1")
    assert "Apache ZooKeeper" in theirs.fails(1, "backup", tmp_path / "backup")
    assert list(tmp_path.iterdir()) == []

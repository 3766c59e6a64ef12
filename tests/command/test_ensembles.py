"""`status`, `members`, `dev`, `backup` and `restore`."""

import json
import re
import shutil
import socket
import subprocess

from benches.ensemble import free_port
from tests.ensemble.support import Background, Cluster, fill, until

from .support import SUPER, Zoolet, dev


def write_past_a_digest(zoolet, name):
    """Servers note a digest every 128 transactions."""
    znodes = "".join(json.dumps({"path": f"/{name}/{n}"}) + "\n" for n in range(130))
    zoolet("load", "-", stdin=znodes.encode())


def test_status_finds_the_other_members_and_compares_digests(ours):
    write_past_a_digest(ours, "status")
    hosts = ours.server.split(",")
    one = Zoolet(hosts[1].replace("127.0.0.1", "localhost") + "/status")
    rows = until(lambda: (rows := one.json("status")) and all(r["digest"] for r in rows) and rows)
    assert [row["id"] for row in rows] == [1, 2, 3]
    assert sorted(row["role"] for row in rows) == ["follower", "follower", "leader"]
    assert len({row["digest"] for row in rows}) == 1
    assert "The 3 digests agree" in one("status")
    assert [member["client"] for member in one.json("members")] == hosts


def test_status_of_a_lone_server(theirs):
    [row] = theirs.json("status")
    assert (row["role"], row["lag"]) == ("standalone", 0)
    assert theirs("members") == ""
    with dev() as fresh:
        assert fresh.json("status")[0]["znodes"] == len(fresh.json("tree")) == 4


def test_status_tells_of_digests_that_differ():
    with dev() as one, dev() as other:
        write_past_a_digest(one, "a")
        write_past_a_digest(other, "b")
        assert "differ" in Zoolet(f"{one.server},{other.server}").fails(3, "status")


def test_status_and_members_as_servers_go():
    with Cluster(3, {"reconfigEnabled": "true"}) as cluster:
        zoolet, lost = Zoolet(cluster.addresses()), cluster.followers()[0]
        assert "client address is not known" in Zoolet(lost.address)("status")
        until(lambda: all(member.mode() for member in cluster.members))
        lost.kill()
        [down] = [row for row in zoolet.json("status", status=1) if row["problem"]]
        assert down["address"] == lost.address
        assert "super user" in zoolet.fails(7, "members", "--remove", str(lost.id))
        left = zoolet.as_user(SUPER).json("members", "--remove", str(lost.id))
        assert [it["id"] for it in left] == [it.id for it in cluster.running()]
        spec = f"{lost.id}={lost.peer_address}:observer;{lost.port}"
        assert f"{lost.id}   observer" in zoolet.as_user(SUPER)("members", "--add", spec)
        cluster.followers()[0].kill()
        until(lambda: not cluster.running()[0].mode())
        assert "not serving" in zoolet("status", status=4)


def test_dev_keeps_its_data_only_if_asked(tmp_path):
    data, scratch = tmp_path / "data", tmp_path / "scratch"
    scratch.mkdir()
    with dev(TMPDIR=str(scratch)):
        assert len(list(scratch.iterdir())) == 1
    assert list(scratch.iterdir()) == []
    with dev("--servers", "3", "--data", data) as first:
        first("create", "/kept", "yes")
        assert sorted(re.findall(r"leader|follower", first.said))[1:] == ["follower", "leader"]
    assert "--servers 3" in first.fails(1, "dev", "--data", data, "--servers", "5")
    with dev("--data", data) as second:
        assert (second.server, second("get", "/kept")) == (first.server, "yes")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in first.fails(1, "dev", "--port", str(taken.getsockname()[1]))


def test_an_ensemble_is_replaced_from_a_backup_taken_under_load(tmp_path):
    file = tmp_path / "backup"
    with Cluster(3) as cluster:
        zoolet, first = Zoolet(cluster.addresses(), ZOOLET_AUTH=SUPER), cluster.members[0]
        fill(cluster.leader(), "/full", 2000)
        assert "super user" in Zoolet(zoolet.server).fails(7, "backup", file)
        with Background(lambda: zoolet("create", "/full/", "--sequential")) as load:
            load.advance(2)
            [saved] = zoolet.json("backup", file)
            load.advance(2)
        assert zoolet.json("backup", "--check", file) == [saved]
        znodes = zoolet.json("export", "/")[1:]
        with zoolet.start("watch", "/full") as old_client:
            assert "Watching" in old_client.stderr.readline()
            assert "stop it" in zoolet.fails(1, "restore", first.data, tmp_path / "no")
            old = shutil.copytree(cluster.leader().data, tmp_path / "old")
            for member in cluster.members:
                member.kill()
            for member in cluster.members:
                shutil.rmtree(member.data)
                member.configure(cluster.members, cluster.settings | {"join": "true"})
            state = "{znodes} znodes at zxid {zxid}, with digest {digest}".format(**saved)
            assert state in zoolet("restore", old, tmp_path / "new", "--to", saved["zxid"])
            assert state in zoolet("restore", file, first.data)
            for member in cluster.members:
                member.start()
            assert "expired" in old_client.stderr.readline()
            assert old_client.wait() == 4
        then = [it for it in znodes[1:] if int(it["stat"]["czxid"], 0) <= int(saved["zxid"], 0)]
        assert 2000 < len(then) < len(znodes) - 1
        assert zoolet.json("export", "/full")[1:] == then


def test_a_damaged_backup_is_refused_by_offset_and_a_pipe_is_read(ours, tmp_path):
    file = tmp_path / "backup"
    ours.as_user(SUPER)("backup", file)
    sound = file.read_bytes()
    assert "Restored" in ours("restore", "/dev/stdin", tmp_path / "piped", stdin=sound)
    assert "name it first" in ours.fails(1, "restore", tmp_path / "new", file)
    assert "only the state" in ours.fails(1, "restore", file, tmp_path / "new", "--to", "0x1")
    file.write_bytes(sound[:-20])
    assert "at offset" in ours.fails(1, "backup", "--check", file)
    assert "cut short" in ours.fails(1, "restore", file, tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_a_journal_in_its_own_directory_is_not_taken_for_lost(tmp_path):
    zoolet, logs = Zoolet(""), tmp_path / "logs"
    with Cluster(1, {"dataLogDir": logs}) as cluster:
        (member,) = cluster.members
        Zoolet(cluster.addresses())("create", "/kept")
        member.kill()
        for force in [[], ["--force"]]:
            assert "zoo.cfg" in zoolet.fails(1, "recover", *force, member.data)
        assert "--log-dir" in zoolet.fails(1, "restore", member.data, tmp_path / "new")
        assert "5 znodes" in zoolet("restore", member.data, tmp_path / "new", "--log-dir", logs)


def test_tls_and_sasl_come_from_a_settings_file(tmp_path):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=server"]
    request += ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    key.write_text(key.read_text() + certificate.read_text())
    (tmp_path / "jaas.conf").write_text(
        "Server { org.apache.zookeeper.server.auth.DigestLoginModule required "
        'user_bob="a, b" user_root="c"; };'
    )
    secured = {
        "secureClientPort": port,
        "secureClientPortAddress": "127.0.0.1",
        "ssl.keyStore.location": key,
        "ssl.clientAuth": "none",
        "java.security.auth.login.config": tmp_path / "jaas.conf",
        "sessionRequireClientSASLAuth": "true",
        "superUser": "root",
    }
    settings = tmp_path / "settings"
    settings.write_text(
        f"client.secure=true\nssl.trustStore.location={certificate}\n"
        "sasl.user=bob\nsasl.password=a, b\n"
    )
    with Cluster(1, secured) as cluster:
        Zoolet(cluster.addresses()).fails(7, "ls")
        bob = Zoolet(f"127.0.0.1:{port}", ZOOLET_SETTINGS=str(settings))
        bob("load", "-", stdin=b'{"path": "/a", "acl": ["auth::r"]}\n{"path": "/a/b"}')
        assert (bob("acl", "/a"), bob("ls", "/a")) == ("sasl:bob:r\n", "b\n")
        assert "plain client port" in bob("status", status=4)
        bob.fails(7, "backup", tmp_path / "backup")
        bob.fails(7, "ls", "--with", "sasl.password=wrong")
        bob("backup", tmp_path / "backup", "--with", "sasl.user=root", "--with", "sasl.password=c")

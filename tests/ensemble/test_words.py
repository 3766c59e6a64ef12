"""The four-letter words, read as monitors read them."""

import re
import socket

import pytest
from kazoo.security import make_digest_acl

from . import raw
from .raw import Raw
from .support import Cluster, until

ALL = {"4lw.commands.whitelist": "*"}
HARMLESS = ["envi", "hash", "isro", "ruok", "srvr"]
SERVING = ["conf", "cons", "crst", "dirs", "dump", "mntr", "srst", "stat", "wchc", "wchp", "wchs"]
VERSION = r"Zookeeper version: 3\.9\.[A-Za-z0-9.-]+, built on \d\d/\d\d/\d{4} \d\d:\d\d \w+\n"
FIGURES = (
    r"Latency min/avg/max: \d+/[\d.]+/\d+\nReceived: \d+\nSent: \d+\nConnections: \d+\n"
    r"Outstanding: \d+\nZxid: 0x[0-9a-f]+\nMode: \w+\nNode count: \d+\n"
)


@pytest.fixture(scope="module")
def open_to_all():
    with Cluster(3, ALL) as ensemble:
        yield ensemble
        ensemble.finish()


def monitored(member):
    return dict(line.split("\t") for line in member.ask("mntr").splitlines())


def test_by_default_a_stranger_learns_no_path_session_or_setting(shared, client, root):
    member = shared.followers()[0]
    zk = client(member)
    zk.create(root, b"classified", acl=[make_digest_acl("ann", "a", all=True)], ephemeral=True)
    for word in [*SERVING, "gtmk", "stmk"]:
        assert member.ask(word) == f"{word} is not executed because it is not in the whitelist.\n"
    told = "".join(map(member.ask, HARMLESS))
    assert "whitelist" not in told
    for secret in (root[1:], "classified", "ann:", member.host, str(member.directory)):
        assert secret not in told


def test_a_whitelist_replaces_the_default_but_for_srvr(cluster):
    member = cluster(1, {"4lw.commands.whitelist": "mntr, conf"}).leader()
    answered = [word for word in HARMLESS + SERVING if "whitelist" not in member.ask(word)]
    assert answered == ["srvr", "conf", "mntr"]


def test_no_word_shows_data_or_a_secret(cluster, client):
    ensemble = cluster(3, ALL | {"peerSecret": "hunter2"})
    member = ensemble.leader()
    zk = client(member, auth_data=[("digest", "ann:hunter2")])
    zk.create("/a", b"hunter2", ephemeral=True)
    told = "".join(map(member.ask, HARMLESS + SERVING))
    super_digest = ensemble.settings["DigestAuthenticationProvider.superDigest"]
    for secret in ("hunter2", "ann:", super_digest, zk.client_id[1].hex()):
        assert secret not in told


def test_srvr_and_stat_keep_the_lines_that_go_zookeeper_and_hbase_expect(open_to_all):
    follower, leader = open_to_all.followers()[0], open_to_all.leader()
    assert follower.ask("ruok") == follower.ask("ruok\n") == "imok"
    assert follower.ask("isro") == "rw"
    assert "\nzookeeper.version=3.9." in follower.ask("envi")
    assert re.fullmatch(VERSION + FIGURES, follower.ask("srvr"))
    sizes = r"Proposal sizes last/min/max: [1-9]\d*/\d+/\d+\n"
    assert re.fullmatch(VERSION + FIGURES + sizes, leader.ask("srvr"))
    clients = r"Clients:\n( /[\d.]+:\d+\[[01]\]\(queued=\d+,recved=\d+,sent=\d+\)\n)+\n"
    assert re.fullmatch(VERSION + clients + FIGURES, follower.ask("stat"))


def test_mntr_and_conf_give_what_solr_needs(open_to_all):
    leader = open_to_all.leader()
    for member in open_to_all.members:
        figures = monitored(member)
        assert figures["zk_server_state"] == ("leader" if member is leader else "follower")
        assert figures.get("zk_synced_followers") == ("2" if member is leader else None)
        words = {"zk_version", "zk_server_state", "zk_peer_state"}
        assert all(float(value) >= 0 for key, value in figures.items() if key not in words)
        lines = member.ask("conf").splitlines()
        lines.remove("membership: ")
        settings = dict(line.split("=") for line in lines)
        assert all(settings.values())
        assert settings["clientPort"] == str(member.port)
        assert settings["serverId"] == str(member.id)
        assert settings["server.1"] == f"{open_to_all.members[0].peer_address}:participant"


def test_the_leader_counts_only_followers_that_are_in_step(cluster):
    ensemble = cluster(3, ALL)
    leader = ensemble.leader()
    ensemble.followers()[0].kill()
    until(lambda: monitored(leader)["zk_synced_followers"] == "1")
    assert monitored(leader)["zk_quorum_size"] == "3"


def test_a_server_without_a_quorum_says_so(cluster):
    member = cluster(3, ALL, start=False).members[0]
    member.start()
    until(lambda: "listening" in member.log.read_text())
    assert (member.ask("ruok"), member.ask("isro")) == ("imok", "null")
    for word in [*SERVING, "srvr"]:
        assert member.ask(word) == "This ZooKeeper instance is not currently serving requests\n"


def test_the_figures_are_those_of_what_a_client_did(cluster):
    member = cluster(1, ALL).leader()
    before = monitored(member)
    with Raw(member, timeout=30_000) as zk:
        session = hex(zk.session[0])
        zk.create("/e", b"12345", flags=raw.EPHEMERAL)
        zk.add_watch("/e")
        zk.children("/", watch=True)
        zk.exists("/x\n0x1\x1b", watch=True)

        after = monitored(member)
        grown = ("znode_count", "ephemerals_count", "watch_count", "approximate_data_size")
        assert [int(after[f"zk_{it}"]) - int(before[f"zk_{it}"]) for it in grown] == [1, 1, 3, 7]
        assert after["zk_global_sessions"] == "1"
        assert member.ask("wchs") == "1 connections watching 3 paths\nTotal watches:3\n"
        paths = ["/", "/e", r"/x\n0x1\u{1b}"]
        assert member.ask("wchc") == "\n\t".join([session, *paths]) + "\n\n"
        assert member.ask("wchp") == "".join(f"{path}\n\t{session}\n" for path in paths) + "\n"
        assert f"Sessions with Ephemerals (1):\n{session}:\n\t/e\n" in member.ask("dump")

        line = (
            rf" /127\.0\.0\.1:{zk.socket.getsockname()[1]}\[1\]\(queued=0,recved=5,sent=5,"
            rf"sid={session},lop=EXIS,est=\d{{13}},to=30000,lcxid=0x1,lzxid={zk.zxid:#x},"
            r"lresp=\d{13},llat=\d+,minlat=\d+,avglat=\d+,maxlat=\d+\)\n"
        )
        assert re.match(line, member.ask("cons"))
        assert member.ask("crst") == "Connection stats reset.\n"
        assert f"recved=0,sent=0,sid={session}" in member.ask("cons")
        assert member.statistic("Received") == 5
        assert member.ask("srst") == "Server stats reset.\n"
        assert member.statistic("Received") == 0

    def dirs_are_measured():
        size = sum(path.stat().st_size for path in member.data.iterdir() if path.is_file())
        return member.ask("dirs") == f"datadir_size: {size}\nlogdir_size: {size}\n"

    until(dirs_are_measured)


def test_a_long_answer_reaches_a_client_that_has_stopped_sending(cluster):
    member = cluster(1, ALL).leader()
    paths = [f"/{number:020000}" for number in range(500)]
    with Raw(member) as zk, raw.dial(member) as asking:
        for path in paths:
            zk.add_watch(path)
        asking.sendall(b"wchc\n")
        asking.shutdown(socket.SHUT_WR)
        # By now the server has seen the end of the stream, and the sockets' buffers are full.
        zk.sync()
        zk.sync()
        assert raw.rest(asking).decode().split()[1:] == paths

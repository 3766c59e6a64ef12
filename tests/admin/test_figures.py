"""The metrics and ZooKeeper's commands."""

import re

from benches.ensemble import ROOT
from tests.ensemble.raw import Raw
from tests.ensemble.support import fill, until

from .support import api, command, corrupt, families, get, metrics

REQUESTS = "zoolet_request_duration_seconds"
# The keys that ZooKeeper 3.9.6's leader gives, less those that docs/monitoring.md says are missing.
SHAPES = {
    "configuration": "client_port data_dir data_log_dir tick_time max_client_cnxns server_id "
    "min_session_timeout max_session_timeout client_port_listen_backlog",
    "connections": "connections secure_connections",
    "dirs": "datadir_size logdir_size",
    "dump": "expiry_time_to_session_ids session_id_to_ephemeral_paths",
    "get_trace_mask": "tracemask",
    "hash": "digests",
    "is_read_only": "read_only",
    "last_snapshot": "zxid timestamp",
    "leader": "is_leader leader_id leader_ip",
    "observers": "synced_observers observers",
    "ruok": "",
    "server_stats": "version read_only server_stats proposal_stats node_count",
    "stats": "version read_only server_stats proposal_stats node_count connections "
    "secure_connections",
    "voting_view": "current_config",
    "watch_summary": "num_connections num_paths num_total_watches",
    "watches": "session_id_to_watched_paths",
    "watches_by_path": "path_to_session_ids",
    "zabstate": "myid is_leader quorum_address election_address client_address voting last_zxid "
    "zab_epoch zab_counter zabstate",
}


def test_requests_are_counted_exactly_and_every_metric_is_documented(served):
    ensemble = served(3)
    leader = ensemble.leader()
    with Raw.when_serving(leader) as raw:
        before = metrics(leader)
        raw.create_all([f"/n{number}" for number in range(500)], b"x")
        for _ in range(7):
            raw.get("/n0", watch=True)
        after = metrics(leader)
    grown = {key: after[key] - before[key] for key in before}
    assert [grown[f"{REQUESTS}_count", kind] for kind in ("read", "write", "local")] == [7, 500, 0]
    for name in ["transactions_total", "digest_checks_total", "znodes"]:
        assert grown[f"zoolet_{name}"] == 500
    assert grown[f"{REQUESTS}_sum", "write"] > 0 and grown["zoolet_watches"] == 1
    assert 1 <= grown["zoolet_fsync_duration_seconds_count"] <= 500
    buckets = [after[key] for key in after if key[:2] == (f"{REQUESTS}_bucket", "write")]
    assert buckets == sorted(buckets) and buckets[-1] == after[f"{REQUESTS}_count", "write"]

    given = {it.name + "_total" * (it.type == "counter") for it in families(leader.http)}
    page = (ROOT / "docs" / "monitoring.md").read_text()
    assert set(re.findall(r"`((?:zoolet|process)_\w+)[`{]", page)) == given


def test_elections_lost_members_and_repairs_show(served):
    ensemble = served(3, {"digest.scrubIntervalMs": 20, "snapSizeLimitInKb": 64})
    odd = ensemble.followers()[0]
    corrupt(ensemble, odd)
    assert metrics(odd)["zoolet_divergences_total"] >= 1
    overview = api(odd, "overview")
    assert overview["incidents"][-1]["kind"] == "repaired"
    until(lambda: api(odd, "overview")["digest"]["evidence"])
    fingerprints = lambda: {api(it, "overview")["digest"]["fingerprint"] for it in ensemble.members}  # noqa: E731
    until(lambda: len(fingerprints()) == 1)
    until(lambda: metrics(odd)["zoolet_voting"] and metrics(odd)["zoolet_scrubs_total"])

    former = ensemble.leader()
    elections = {it: metrics(it)["zoolet_elections_total"] for it in ensemble.followers()}
    former.kill()
    until(lambda: all(metrics(it)["zoolet_elections_total"] > was for it, was in elections.items()))
    leader = ensemble.leader()
    fill(leader, "/bulk", 200)
    until(lambda: metrics(leader)["zoolet_snapshots_total"])
    assert command(leader, "lsnp")["timestamp"] > 0
    seen = metrics(leader)
    assert seen["zoolet_role", "leader"] == 1 and seen["zoolet_voters"] == 3
    for member in ensemble.members:
        assert seen["zoolet_member_up", str(member.id)] == (member is not former)
    follower = str(ensemble.followers()[0].id)
    until(lambda: metrics(leader)["zoolet_member_lag_transactions", follower] == 0)


def test_commands_have_zookeepers_shapes(served, client):
    ensemble = served(3, {"4lw.commands.whitelist": "*"})
    leader, followers = ensemble.leader(), ensemble.followers()
    zk = client(leader)
    zk.get(zk.create("/é", ephemeral=True), watch=lambda _: None)
    session = zk.client_id[0]
    listed = re.findall(r'href="/commands/(\w+)"', get(leader.http, "/commands").text)
    assert set(listed) == {*SHAPES, "environment", "monitor"}
    answers = {name: command(leader, name) for name in listed}
    for name, answer in answers.items():
        assert (answer.pop("command"), answer.pop("error")) == (name, None)
        assert name not in SHAPES or set(answer) == set(SHAPES[name].split())
    assert answers["dump"]["session_id_to_ephemeral_paths"] == {str(session): ["/é"]}
    assert answers["watches"]["session_id_to_watched_paths"] == {str(session): ["/é"]}
    assert answers["watches_by_path"]["path_to_session_ids"] == {"/é": [session]}
    assert session in [it.get("session_id") for it in answers["connections"]["connections"]]
    assert answers["server_stats"]["node_count"] == leader.statistic("Node count")
    assert set(answers["monitor"]) == set(re.findall(r"^zk_(\w+)", leader.ask("mntr"), re.M))
    expected = {"is_leader": False, "leader_id": leader.id, "leader_ip": leader.host}
    assert command(followers[0], "lead") == expected | {"command": "leader", "error": None}

    assert command(leader, "nope") == {"command": "nope", "error": "Unknown command: nope"}
    assert "does not offer" in command(leader, "srst")["error"]
    zk.stop()
    for follower in followers:
        follower.kill()
    error = until(lambda: command(leader, "ruok")["error"])
    assert error == "This ZooKeeper instance is not currently serving requests"


def test_commands_withhold_what_the_whitelist_does(served, client):
    server = served(1, {"admin.commandURL": "/zk/"}).leader()
    zk = client(server)
    zk.get(zk.create("/private", ephemeral=True), watch=lambda _: None)
    links = re.findall(r'href="(/zk/\w+)"', get(server.http, "/zk").text)
    everything = "".join(get(server.http, it).text for it in [*links, "/metrics", "/api/overview"])
    assert everything.count("is not in 4lw.commands.whitelist") == 4
    for withheld in ["/private", str(server.directory), "remote_socket_address", "super:"]:
        assert withheld not in everything


def test_a_list_that_would_hold_up_the_engine_is_refused(served):
    server = served(1, {"4lw.commands.whitelist": "*"}).leader()
    with Raw.when_serving(server) as raw:
        raw.create_all([f"/e{number}" for number in range(20_000)], flags=1)
        assert "HTTP allows 20000" in command(server, "dump")["error"]

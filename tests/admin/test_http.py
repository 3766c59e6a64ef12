"""The ports, who may read them, and the health checks."""

import contextlib
import signal
import socket

import pytest

import zoolet
from benches.ensemble import HOST, free_port
from tests.ensemble.raw import Raw
from tests.ensemble.support import log, until, until_logged

from .support import api, families, get

PATHS = ["/", "/metrics", "/commands/mntr", "/api/overview", "/api/znode?path=/"]


def is_open(port, host=HOST):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def test_health_and_readiness_follow_the_quorum(served):
    ensemble = served(3)
    leader, followers = ensemble.leader(), ensemble.followers()
    assert [get(leader.http, path).status for path in ("/healthz", "/readyz")] == [200, 200]
    for follower in followers:
        follower.kill()
    until(lambda: get(leader.http, "/readyz").status == 503)
    assert get(leader.http, "/readyz").text == "not serving: looking\n"
    assert get(leader.http, "/healthz").status == 200
    assert api(leader, "znode", path="/") == 503
    followers[0].start()
    until(lambda: get(leader.http, "/readyz").status == 200)


def test_it_only_reads_and_only_for_its_own_origin(served):
    port = served(1, {"admin.allowedHosts": "zk.Example.org"}).leader().http
    for path in PATHS:
        for host in ["localhost", f"[::1]:{port}", "10.0.0.1", "ZK.example.org.:80"]:
            assert get(port, path, {"Host": host}).status == 200, host
        for host in ["other.test", "127.0.0.1.other.test", "localhost@other.test", ""]:
            answer = get(port, path, {"Host": host})
            assert answer.status == 403 and "admin.allowedHosts" in answer.text, host
        assert get(port, path, {"Sec-Fetch-Site": "same-site"}).status == 403
        for method in ["POST", "PUT", "DELETE", "OPTIONS"]:
            assert get(port, path, method=method).status == 405
        headers = get(port, path, {"Origin": "http://other.test"}).headers
        assert not any(name.startswith("access-control") for name in headers)
        assert "frame-ancestors 'none'" in headers["content-security-policy"]
    assert get(port, "/readyz", {"Host": "balancer.test"}).status == 200
    assert get(port, "/metrics", method="HEAD")[::2] == (200, "")
    assert get(port, "/console/../../data/myid").status == 404


def test_stalled_clients_hold_up_nobody_and_do_not_pile_up(served):
    server = served().leader()
    with contextlib.ExitStack() as stack:
        for number in range(300):
            stalled = stack.enter_context(socket.create_connection((HOST, server.http)))
            unread = b"GET /metrics HTTP/1.1\r\n\r\n" * 500
            stalled.sendall([unread, b"GET /metr", b"\xff\0"][number % 3])
        assert get(server.http, "/healthz").status == 200
        with Raw.when_serving(server) as raw:
            raw.create("/written")
        open_files = {it.name: it.samples for it in families(server.http)}["process_open_fds"]
        assert open_files[0].value < 128 + 40
        assert server.kill(signal.SIGTERM) == 0


def test_servers_with_the_same_http_port_all_start(cluster):
    port = free_port()
    ensemble = cluster(3, {"admin.serverPort": port})
    until(lambda: sum("going on without it" in log(it) for it in ensemble.members) == 2)
    assert get(port, "/readyz").status == 200
    assert not is_open(port, "127.0.0.2"), "it listens on one loopback address"


@pytest.mark.parametrize("closing", ["admin.enableServer=false", "admin.forceHttps=true"])
def test_the_port_stays_closed(served, closing):
    server = served(1, dict([closing.split("=")])).leader()
    until_logged(server, "listening for clients")
    assert not is_open(server.http)


def test_zookeepers_prometheus_port_has_its_names_and_nothing_else(served):
    port, provider = (
        free_port(),
        "org.apache.zookeeper.metrics.prometheus.PrometheusMetricsProvider",
    )
    served(1, {"metricsProvider.className": provider, "metricsProvider.httpPort": port})
    names = {family.name for family in families(port)}
    assert {"znode_count", "avg_latency", "num_alive_connections", "zoolet_znodes"} <= names
    assert [get(port, path).status for path in PATHS] == [404, 200, 404, 404, 404]


def test_an_embedded_server_has_the_port_it_is_given_until_it_closes():
    port = free_port()
    settings = {"admin.serverPort": port}
    for _ in range(2):
        with zoolet.Server.in_memory(settings=settings) as server, server.session() as zk:
            zk.create("/a")
            assert "zoolet_znodes 5\n" in get(port, "/metrics").text
            # No client could read its tree, so neither can a browser.
            assert "admin.showZnodes" in get(port, "/api/znode?path=/a").text
            with pytest.raises(Exception, match="cannot listen for HTTP"):
                zoolet.Server.in_memory(settings=settings)
        assert not is_open(port)

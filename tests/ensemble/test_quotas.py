"""Quotas, as ZooKeeper's own command line sets them."""

import subprocess

import pytest
from kazoo import exceptions

from benches.ensemble import java

from .raw import Raw
from .support import LIMIT, log

STATS = "/zookeeper/quota/app/zookeeper_stats"


def command_line(member, *words):
    command = java("org.apache.zookeeper.ZooKeeperMain", "-XX:TieredStopAtLevel=1")
    command += ["-server", member.address, *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=LIMIT, check=True).stdout


def test_a_quota_holds_on_every_server_and_across_a_restart(cluster, client):
    settings = {"enforceQuota": "true", "snapSizeLimitInKb": 1, "digest.scrubIntervalMs": 20}
    ensemble = cluster(3, settings)
    follower = ensemble.followers()[0]
    zk = client(follower)
    zk.create("/app/a", b"123", makepath=True)
    command_line(follower, "setquota", "-N", "3", "/app")
    zk.create("/app/b")
    for size in range(100):
        zk.set("/app/b", bytes(size))
    zk.stop()

    ensemble.restart()
    for member in ensemble.members:
        with Raw.when_serving(member) as reader:
            reader.sync()
            assert reader.get(STATS) == b"count=3,bytes=102"
    zk = client(follower)
    with pytest.raises(exceptions.QuotaExceededError):
        zk.create("/app/c")
    assert "count=3,bytes=102" in command_line(follower, "listquota", "/app")
    command_line(follower, "delquota", "/app")
    zk.create("/app/c")
    assert not any("ERROR" in log(member) for member in ensemble.members)

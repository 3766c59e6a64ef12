"""What deploy/ holds: the alerts, in a real Prometheus, and the systemd unit."""

import json
import re
import resource
import subprocess
from urllib.parse import urlencode

from benches.ensemble import BUILD, HOST, ROOT, free_port
from tests.ensemble.raw import Raw
from tests.ensemble.support import BINARY, fill, limit_file_size, until

from .support import corrupt, get, metrics

TOOLS = BUILD / "prometheus" / "usr" / "bin"
ALERTS = ROOT / "deploy" / "alerts.yml"


def check(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout


def test_systemd_accepts_the_unit(tmp_path):
    unit, text = tmp_path / "zoolet.service", (ROOT / "deploy" / "zoolet.service").read_text()
    unit.write_text(text.replace("/usr/local/bin/zoolet", str(BINARY)))
    check("systemd-analyze", "verify", unit)


def test_promtool_finds_no_fault(served):
    check(TOOLS / "promtool", "check", "rules", ALERTS)
    check(TOOLS / "promtool", "check", "metrics", input=get(served(3).leader().http, "/metrics")[2])


def test_each_alert_is_quiet_until_its_fault(served, tmp_path):
    ensemble, port = served(3), free_port()
    targets = [{"targets": [f"{HOST}:{member.http}" for member in ensemble.members]}]
    job = {"job_name": "zoolet", "scrape_interval": "200ms", "static_configs": targets}
    config = {"rule_files": [str(ALERTS)], "scrape_configs": [job]}
    (tmp_path / "prometheus.yml").write_text(json.dumps(config))

    def ask(what, **parameters):
        try:
            answer = get(port, f"/api/v1/{what}?{urlencode(parameters)}")
        except ConnectionError:
            return {}
        return json.loads(answer.text)["data"] if answer.status == 200 else {}

    def holds(expression):
        return ask("query", query=expression).get("result")

    def await_alert(name):
        until(lambda: holds(rules[name]), name)
        del rules[name]

    command = [TOOLS / "prometheus", f"--web.listen-address={HOST}:{port}"]
    command += ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    prometheus = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)
    try:
        until(lambda: holds("sum(zoolet_serving) == 3"), "the first scrapes")
        rules = {rule["name"]: rule["query"] for rule in ask("rules")["groups"][0]["rules"]}
        page = (ROOT / "docs" / "monitoring.md").read_text()
        assert set(re.findall(r"`(Zoolet\w+)`", page)) == set(rules)
        fill(ensemble.leader(), "/bulk", 100)
        # These take a machine that is in trouble, so they are tried with any value for a fault.
        for name in ["ZooletMemberLagging", "ZooletSlowDisk", "ZooletSlowWrites"]:
            rules[name] = re.sub(r"> [\d.e+]+$", ">= 0", rules[name])
            await_alert(name)
        assert [name for name in rules if holds(rules[name])] == []

        corrupt(ensemble, ensemble.followers()[0])
        await_alert("ZooletDiverged")
        until(lambda: all(metrics(member)["zoolet_voting"] for member in ensemble.members))

        full = ensemble.followers()[0]
        limit_file_size(full, 1)
        with Raw.when_serving(ensemble.leader()) as raw:
            raw.create("/more")
        for name in ["ZooletStorageFailing", "ZooletNotServing", "ZooletVoterMissing"]:
            await_alert(name)
        limit_file_size(full, resource.RLIM_INFINITY)

        witness, *others = ensemble.members
        for _ in range(4):
            ensemble.leader()
            for member in others:
                member.kill()
            until(lambda: not witness.mode(), "the loss of the quorum")
            for member in others:
                member.start()
        await_alert("ZooletFrequentElections")

        leader = ensemble.leader()
        limit = int(metrics(leader)["process_open_fds"]) + 3
        resource.prlimit(leader.process.pid, resource.RLIMIT_NOFILE, (limit, limit))
        await_alert("ZooletFewDescriptors")
        leader.kill()
        await_alert("ZooletDown")
        assert rules == {}
    finally:
        prometheus.kill()
        prometheus.wait()

"""The Rust examples, which `cargo test` has built."""

import subprocess

from benches.ensemble import ROOT


def run(name, *arguments):
    command = [ROOT / "target" / "debug" / "examples" / name, *arguments]
    return subprocess.check_output(command, text=True, timeout=120).splitlines()


def test_live_configuration_starts_from_what_its_last_run_left(tmp_path):
    assert run("live_configuration", tmp_path, "a=1", "b=2") == ["{}", '{"a": "1", "b": "2"}']
    assert run("live_configuration", tmp_path, "a=3") == [
        '{"a": "1", "b": "2"}',
        '{"a": "3", "b": "2"}',
    ]


def test_each_candidate_leads_once():
    lines = run("leader_election")
    assert sorted(lines) == [
        *(f"candidate {number} has lost the lead" for number in (1, 2, 3)),
        *(f"orders from candidate {number}" for number in (1, 2, 3)),
    ]


def test_discovery_sees_instances_come_and_go():
    assert [line.count(":9200") for line in run("service_discovery")] == [0, 1, 2, 1, 0]

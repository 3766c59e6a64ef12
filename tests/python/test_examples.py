"""Each example runs twice on one directory. `make test` builds them."""

import re
import subprocess
import sys

import pytest

from benches.ensemble import BUILD, ROOT

HEARD = 'callback: /config is "hello" (version 2)'


@pytest.mark.parametrize(
    ("command", "lines"),
    [
        ([BUILD / "examples/notes"], ["wrote /notes/c-0000000001", HEARD]),
        ([BUILD / "examples/notes-static"], ["wrote /notes/c-0000000001", HEARD]),
        ([sys.executable, ROOT / "examples/notes.py"], ["wrote /notes/python-0000000001", HEARD]),
    ],
    ids=["c", "c-static", "python"],
)
def test_a_second_run_builds_on_the_first(command, lines, tmp_path):
    subprocess.check_output([*command, tmp_path])
    assert set(lines) <= set(subprocess.check_output([*command, tmp_path], text=True).splitlines())


def examples_in(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_example_in_the_readme(run):
    for _ in range(2):
        output, log = run(examples_in("README.md")[0], prelude="")
        assert ("<Event changed '/config' data=b'v2' version=" in output, log) == (True, "")


def test_the_examples_in_the_manual(run, tmp_path):
    *programs, tests = examples_in("docs/python.md")
    for _ in range(2):
        assert run("\n".join(programs), prelude="")[1] == ""
    (tmp_path / "test_manual.py").write_text(tests)
    command = [sys.executable, "-m", "pytest", "-p", "pytest_zoolet"]
    assert "2 passed" in subprocess.check_output(command, cwd=tmp_path, text=True)


def test_the_plugin_does_not_import_the_package_until_it_is_used(run):
    assert run("print('zoolet' in sys.modules)", "import sys, pytest_zoolet\n") == ("False\n", "")


def output_of(example, *arguments):
    command = [sys.executable, ROOT / "examples" / example, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
    assert done.stderr == ""
    return done.stdout.splitlines()


def test_live_configuration(tmp_path):
    assert output_of("live_config.py", tmp_path)[-1] == "using {'limit': '1', 'mode': 'run 1'}"
    assert output_of("live_config.py", tmp_path) == [
        "using {'limit': '1', 'mode': 'run 1'}",
        "using {'limit': '2', 'mode': 'run 2'}",
    ]


def test_leader_election():
    leaders = [line.split()[0] for line in output_of("election.py") if " leads " in line]
    assert sorted(leaders) == ["ann", "bob", "cat"]


def test_service_discovery():
    assert output_of("discovery.py") == ["greeted by ann", "greeted by ann bob", "greeted by bob"]

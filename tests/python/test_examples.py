"""Each example runs twice on one directory. `make test` builds them."""

import subprocess
import sys

import pytest

from benches.ensemble import BUILD, ROOT

RUST = ROOT / "target/debug/examples"
HEARD = 'callback: /config is "hello" (version 2)'


@pytest.mark.parametrize(
    ("command", "lines"),
    [
        ([RUST / "blocking"], ["run 2"]),
        ([RUST / "asynchronous"], ["100% at version 200"]),
        ([BUILD / "examples/notes"], ["wrote /notes/c-0000000001", HEARD]),
        ([BUILD / "examples/notes-static"], ["wrote /notes/c-0000000001", HEARD]),
        ([sys.executable, ROOT / "examples/notes.py"], ["wrote /notes/python-0000000001", HEARD]),
    ],
    ids=["rust", "rust-async", "c", "c-static", "python"],
)
def test_a_second_run_builds_on_the_first(command, lines, tmp_path):
    subprocess.check_output([*command, tmp_path])
    assert set(lines) <= set(subprocess.check_output([*command, tmp_path], text=True).splitlines())


def test_the_example_in_the_readme(tmp_path):
    code = (ROOT / "README.md").read_text().split("```python\n")[1].split("```")[0]
    for _ in range(2):
        output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
        assert "<Event changed '/config' data=b'v2' version=" in output

"""Runs each case of the C and C++ programs, which `make test` builds with sanitizers."""

import os
import re
import subprocess

import pytest

from benches.ensemble import BUILD, ROOT

SOURCES = sorted([*ROOT.glob("tests/c/*.c"), *ROOT.glob("tests/cpp/*.cpp")])
CASES = [
    (f"{source.parent.name}/{source.stem}", case)
    for source in SOURCES
    for case in re.findall(r"^    CASE\((\w+)\);", source.read_text(), re.MULTILINE)
]
ON_THE_FROZEN_HEADER = [("c/operations-1.0", "local"), ("c/operations-1.0", "remote")]


@pytest.mark.parametrize(("program", "case"), CASES + ON_THE_FROZEN_HEADER)
def test_it_passes_in_silence(program, case, tmp_path):
    environment = os.environ | {
        "ASAN_OPTIONS": "detect_leaks=1:detect_stack_use_after_return=1",
        "ZOOLET_LIBRARY": str(ROOT / "target/release/libzoolet.so"),
    }
    done = subprocess.run(
        [BUILD / "tests" / program, case],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (done.returncode, done.stdout + done.stderr) == (0, ""), done.stderr

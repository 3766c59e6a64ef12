"""The examples in the docs are run, and those in the help are parsed."""

import re
import subprocess

import pytest

from benches.ensemble import ROOT
from tests.ensemble.support import BINARY, LIMIT

from .support import Zoolet, dev

MARK = "--- next example ---"


def examples(page, kind):
    """Each `$` line of that kind of block, with the lines that follow it."""
    blocks = re.findall(rf"^```{kind}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    return [part.split("\n", 1) for part in re.split(r"^\$ ", "".join(blocks), flags=re.M)[1:]]


def matches(shown, actual):
    """In the docs, `...` stands for anything within a line."""
    return re.fullmatch(".*".join(map(re.escape, shown.split("..."))), actual)


def bash(script, zoolet, directory):
    env = zoolet.env | {"PATH": f"{BINARY.parent}:{zoolet.env['PATH']}"}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(["bash", "-c", script], env=env, cwd=directory, timeout=LIMIT, **streams)
    return done.stdout.decode()


@pytest.mark.parametrize("page", ["docs/command.md", "docs/backup.md"])
def test_the_examples_print_what_the_page_shows(page, tmp_path):
    steps = examples(page, "console")
    with dev("--servers", "3") as zoolet:
        printed = bash(f"\necho {MARK}\n".join(line for line, _ in steps), zoolet, tmp_path)
    assert len(steps) > 5
    for (line, shown), actual in zip(steps, printed.split(f"{MARK}\n"), strict=True):
        assert matches(shown, actual), f"$ {line}\n{actual}"


def test_dev_says_what_the_page_shows(ours):
    [(line, shown)] = examples("docs/command.md", "text")
    assert line == "zoolet dev --servers 3"
    assert matches(re.sub(r"218\d|leader|follower", "...", shown), ours.said)


def test_going_back_to_before_a_mistake(tmp_path):
    with dev("--data", tmp_path) as zoolet:
        script = b"create -p /app/config v1\nset /app/config v2\nrm -r /app\n"
        zoolet("shell", stdin=script)
    (tmp_path / "1").rename(tmp_path / "data")
    (find, shown), (restore, _) = examples("docs/backup.md", "text")
    found = bash(find, zoolet, tmp_path)
    assert matches(re.sub(r"0x\w+ +\d+", "...", shown), found), found
    assert "Restored" in bash(re.sub(r"0x\w+", found.split()[0], restore), zoolet, tmp_path)
    (tmp_path / "restored").rename(tmp_path / "1")
    with dev("--data", tmp_path) as zoolet:
        assert zoolet("get", "/app/config") == "v2"


def test_every_command_has_help_with_examples_that_name_real_options():
    zoolet = Zoolet("")
    listed = zoolet("--help").split("Commands:\n")[1].split("\n\n")[0]
    helps = {name: zoolet("help", name) for name in re.findall(r"^  (\S+)", listed, re.M)}
    del helps["help"]
    assert {"ls", "shell", "backup", "dev"} < helps.keys()
    for name, text in helps.items():
        assert re.search(rf"zoolet {name}\b", text.split("Usage:")[1].split("\n", 1)[1]), name
        for example in re.findall(r"(?:^  |\| )zoolet ([^|<>\n]*)", text, re.M):
            command, *words = example.split()
            for option in (word for word in words if word.startswith("--")):
                assert re.search(rf"^ +(-\w, )?{option}\b", helps[command], re.M), example


def test_bash_completes_commands_and_options(tmp_path):
    script = """
        source <(zoolet completions bash)
        try() {
            COMP_WORDS=(zoolet "$@") COMP_CWORD=$#
            _zoolet zoolet "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        }
        try wat; echo "${COMPREPLY[@]}"
        try ls --se; echo "${COMPREPLY[@]}"
    """
    assert bash(script, Zoolet(""), tmp_path) == "watch\n--server --settings\n"

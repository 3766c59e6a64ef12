"""Installs into new environments outside the checkout. `make test-install` runs it: it compiles."""

import os
import signal
import subprocess
import sys
import venv
import zipfile

import pytest
from test_examples import examples_in

import zoolet
from benches.ensemble import ROOT, free_port


def wheel(directory):
    command = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", directory, ROOT]
    subprocess.run(command, check=True)
    (built,) = directory.glob("*.whl")
    assert "-cp310-abi3-" in built.name
    names = zipfile.ZipFile(built).namelist()
    assert {"zoolet/py.typed", "zoolet/_native.pyi"} <= set(names)
    return built


def sdist(directory):
    command = [os.path.join(sys.prefix, "bin", "maturin"), "sdist", "--out", directory]
    subprocess.run(command, cwd=ROOT, check=True)
    (built,) = directory.glob("*.tar.gz")
    return built


def git(_directory):
    return f"git+file://{ROOT}"


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("source", [wheel, sdist, git])
def test_an_installation_runs_the_example_the_plugin_and_the_command(source, tmp_path):
    def run(program, *arguments):
        return subprocess.check_output([programs / program, *arguments], cwd=tmp_path, text=True)

    programs = tmp_path / "venv" / "bin"
    venv.create(programs.parent, with_pip=True)
    run("pip", "install", "--no-cache-dir", source(tmp_path), "pytest", "kazoo")

    assert str(tmp_path) in run("python", "-c", "import zoolet; print(zoolet.__file__)")
    assert "<Event changed '/config'" in run("python", "-c", examples_in("README.md")[0])
    (tmp_path / "test_manual.py").write_text(examples_in("docs/python.md")[-1])
    assert "2 passed" in run("pytest", "test_manual.py")

    assert (programs / "zoolet").read_bytes().startswith(b"\x7fELF")
    assert run("zoolet", "--version") == f"zoolet {zoolet.__version__}\n"
    port = free_port()
    config = tmp_path / "zoo.cfg"
    config.write_text(f"dataDir={tmp_path}/data\nclientPort={port}\nclientPortAddress=127.0.0.1\n")
    with subprocess.Popen([programs / "zoolet", "serve", config]) as server:
        try:
            with zoolet.connect(f"127.0.0.1:{port}", wait=60) as zk:
                assert zk.get("/config")[0] == b"v2"
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0

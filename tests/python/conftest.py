import subprocess
import sys
import textwrap

import pytest

import zoolet

PRELUDE = """
import asyncio, gc, logging, os, signal, sys, threading, time, warnings, zoolet
server = zoolet.Server("data", listen="127.0.0.1:0")
zk = server.session()
zk.ensure_path("/a")
called = threading.Event()
"""


@pytest.fixture
def zoolet_settings():
    return {"znode.container.checkIntervalMs": 10}


@pytest.fixture
def server(zoolet_server):
    return zoolet_server


@pytest.fixture(params=["local", "remote"])
def zk(request, server):
    with server.session() if request.param == "local" else zoolet.connect(server.hosts) as zk:
        yield zk


@pytest.fixture
def run(tmp_path):
    """Runs code in an interpreter of its own, and gives its output and its log."""

    def run(code, prelude=PRELUDE):
        script = tmp_path / "script.py"
        script.write_text(prelude + textwrap.dedent(code))
        command = [sys.executable, script]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr
        return done.stdout, done.stderr

    return run

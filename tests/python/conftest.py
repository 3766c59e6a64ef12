import pytest

import zoolet


@pytest.fixture
def server():
    with zoolet.Server.in_memory(settings={"znode.container.checkIntervalMs": 10}) as server:
        yield server


@pytest.fixture
def zk(server):
    with server.session() as zk:
        yield zk

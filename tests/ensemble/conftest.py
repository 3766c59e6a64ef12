import uuid

import pytest
from kazoo.client import KazooClient

from .support import LIMIT, Cluster


@pytest.fixture
def cluster():
    """Makes ensembles that last as long as the test: `cluster(size, settings)`."""
    made = []

    def make(size=3, settings=None, *, start=True, **options):
        made.append(Cluster(size, settings, **options))
        return made[-1].__enter__() if start else made[-1]

    yield make
    for each in made:
        each.finish()


@pytest.fixture(scope="session")
def shared():
    """Three servers, for tests that do them no harm."""
    with Cluster(3) as ensemble:
        yield ensemble
        ensemble.finish()


@pytest.fixture
def client(cluster):
    """Connects kazoo to the given members. Its `states` lists each change of state after that."""
    made = []

    def connect(*members, timeout=30, **options):
        hosts = ",".join(member.address for member in members)
        retry = {"max_tries": -1, "max_delay": 0.2}
        zk = KazooClient(hosts, timeout, randomize_hosts=False, connection_retry=retry, **options)
        made.append(zk)
        zk.start(LIMIT)
        zk.states = []
        zk.add_listener(zk.states.append)
        return zk

    yield connect
    for zk in made:
        zk.stop()
        zk.close()


@pytest.fixture
def root():
    """A path that no other test uses."""
    return f"/{uuid.uuid4().hex}"

import uuid

import pytest

from benches.ensemble import Ensemble, zookeeper

from .support import Zoolet, dev


@pytest.fixture(scope="package")
def ours():
    with dev("--servers", "3") as zoolet:
        yield zoolet


@pytest.fixture(scope="package")
def theirs():
    program = zookeeper(["-Xmx256m", "-XX:TieredStopAtLevel=1"])
    with Ensemble([program], {"extendedTypesEnabled": "true"}) as ensemble:
        yield Zoolet(ensemble.addresses())


@pytest.fixture(params=["ours", "theirs"])
def zoolet(request):
    """The command against Zoolet, and then against Apache ZooKeeper."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def root(zoolet):
    """A znode that no other test uses."""
    return zoolet("create", f"/{uuid.uuid4().hex}").strip()

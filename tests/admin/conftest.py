import pytest

from benches.ensemble import free_port
from tests.ensemble.conftest import client, cluster  # noqa: F401


@pytest.fixture
def served(cluster):  # noqa: F811
    """As `cluster`, but each member has a port of its own for HTTP, in `http`."""

    def make(size=1, settings=None):
        ensemble = cluster(size, settings, start=False)
        for member in ensemble.members:
            member.http = free_port()
            member.amend({"admin.serverPort": member.http})
        return ensemble.__enter__()

    return make

import pytest

from tests.ensemble.conftest import client, cluster, root, shared

from .support import Program

__all__ = ["client", "cluster", "root", "shared"]


@pytest.fixture
def run(cluster):
    """Starts programs that last as long as the test: `run(name, hosts)`."""
    made = []

    def start(name, hosts):
        made.append(Program(name, hosts))
        return made[-1]

    yield start
    for program in made:
        program.close()

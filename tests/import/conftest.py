import shutil

import pytest

from benches.ensemble import Ensemble
from tests.ensemble.raw import EPHEMERAL, Raw
from tests.ensemble.support import until

from .support import HOUR_MS, SEQUENTIAL, add_reapable, furnish, numbered, zookeeper


@pytest.fixture(scope="session")
def written():
    """A small directory of ZooKeeper's, with snapshots, and with writes after the last of them.
    Its JVM hashes paths as one does in the POSIX locale. Also gives the owner of /mine."""
    with Ensemble([zookeeper(charset="US-ASCII")], {"snapCount": 100}) as ensemble:
        (member,) = ensemble.members
        with Raw(member, timeout=HOUR_MS) as raw:
            furnish(raw)
            add_reapable(raw)
            raw.delete("/large")
            raw.create("/mine", flags=EPHEMERAL)
            while len(numbered(member.data, "log")) < 4:
                raw.create("/churn/", b"B" * 20, flags=SEQUENTIAL)
            for number in range(20):
                raw.set("/queue", b"value %d" % number)

            def is_finished():
                snapshots = numbered(member.data, "snapshot")
                return all(each.read_bytes().endswith(b"\0\0\0\1/") for each in snapshots)

            until(is_finished, "the snapshots")
        with Raw(member, timeout=2000) as abandoned:
            abandoned.create("/abandoned", flags=EPHEMERAL)
        member.kill()
        yield member.data, raw


@pytest.fixture
def source(written, tmp_path):
    """A copy of that directory, to damage."""
    return shutil.copytree(written[0], tmp_path / "zookeeper")


@pytest.fixture
def new(tmp_path):
    return tmp_path / "new" / "data"

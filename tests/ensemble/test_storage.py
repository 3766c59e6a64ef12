"""The files: their cost, their damage and a disk that fills."""

import os
import re
import resource
import shutil
import signal
import stat

import pytest

from . import raw
from .raw import Raw
from .support import children_on, files, fill, limit_file_size, log, refusal, until, until_logged

SMALL = {"snapSizeLimitInKb": 64}


def size(directory):
    """Files may be purged meanwhile."""
    while True:
        try:
            return sum(path.stat().st_size for path in directory.iterdir())
        except FileNotFoundError:
            continue


def snapshots(member):
    return sorted(member.data.glob("snapshot-" + "?" * 16))


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content.rstrip(b"\0")) // 2] ^= 0x10
    path.write_bytes(content)


def test_the_journal_may_have_a_directory_of_its_own(cluster):
    ensemble = cluster(3, SMALL | {"dataLogDir": "journal"})
    names = fill(ensemble.leader(), "/a", 300)
    until(lambda: all(snapshots(member) for member in ensemble.members))
    ensemble.restart()
    for member in ensemble.members:
        assert children_on(member, "/a") == names
        segments = list((member.directory / "journal").glob("journal-*"))
        assert segments and not list(member.data.glob("journal-*"))
        assert stat.S_IMODE(segments[0].stat().st_mode) == 0o600


def test_purging_bounds_the_disk(cluster):
    ensemble = cluster(3, SMALL)
    with Raw(ensemble.leader()) as zk:
        zk.create("/a")
        for _ in range(100):
            zk.must_all(raw.SET, [raw.sized("/a") + raw.sized(bytes(4000)) + raw.ints(-1)] * 25)

        # Purging follows snapshots, which follow writes.
        def is_purged():
            zk.set("/a", bytes(4000))
            return all(size(member.data) < 1 << 20 for member in ensemble.members)

        until(is_purged, "10 MB of journal to shrink to 1 MB")
        zk.set("/a", b"last")
    ensemble.restart()
    with Raw(ensemble.members[0]) as zk:
        assert zk.get("/a") == b"last"


@pytest.mark.parametrize("length", [10, 1000])
@pytest.mark.parametrize("pipelined", [False, True])
def test_a_set_costs_at_most_35_journal_bytes_beyond_path_and_value(cluster, length, pipelined):
    ensemble = cluster(1)
    member, path, count = ensemble.leader(), "/service/config", 1000

    def journal_bytes():
        """Without the zeros that are written ahead."""
        segments = member.data.glob("journal-*")
        return sum(len(segment.read_bytes().rstrip(b"\0")) for segment in segments)

    bodies = [raw.sized(path) + raw.sized(os.urandom(length)) + raw.ints(-1) for _ in range(count)]
    with Raw(member) as zk:
        zk.create_all(["/service", path])
        before = journal_bytes()
        for batch in [bodies] if pipelined else [[body] for body in bodies]:
            zk.must_all(raw.SET, batch)
    overhead = (journal_bytes() - before) / count - len(path) - length
    print(f"{overhead:.1f} bytes beyond path and value")
    assert 6 <= overhead <= 35


def damage(member, kind):
    """Damages what the stopped server would read first, and gives the file."""
    if kind == "journal":
        path = max(member.data.glob("journal-*"), key=lambda segment: segment.stat().st_size)
        flip_a_bit(path)
        return path
    for path in snapshots(member):
        flip_a_bit(path)
    return path


def fill_past_a_snapshot(member):
    """Until the journal alone no longer has everything."""
    names, first = fill(member, "/a", 100), min(member.data.glob("journal-*"))
    with Raw(member) as zk:
        until(lambda: zk.set("/a", bytes(20_000)) or not first.exists(), "a purge")
    return names


def prepare(cluster, servers, kind):
    ensemble = cluster(servers, SMALL if kind == "snapshot" else {})
    member = ensemble.followers()[0] if servers > 1 else ensemble.leader()
    names = fill_past_a_snapshot(member) if kind == "snapshot" else fill(member, "/a", 100)
    assert member.kill(signal.SIGTERM) == 0
    return ensemble, member, names


def check_that_it_votes(ensemble, member, names):
    assert children_on(member, "/a") == names
    # Only now has it seen a record committed without it.
    more = fill(member, "/b", 5)
    next(other for other in ensemble.members if other is not member).kill()
    ensemble.restart()
    assert (children_on(member, "/a"), children_on(member, "/b")) == (names, more)


@pytest.mark.parametrize("kind", ["journal", "snapshot"])
def test_a_flipped_bit_on_a_follower_is_healed(cluster, kind):
    ensemble, member, names = prepare(cluster, 3, kind)
    path = damage(member, kind)
    member.start()
    check_that_it_votes(ensemble, member, names)
    assert path.name in log(member)


@pytest.mark.parametrize("kind", ["journal", "snapshot"])
def test_a_flipped_bit_on_a_lone_server_is_refused_and_nothing_is_changed(cluster, kind):
    _, member, _ = prepare(cluster, 1, kind)
    path = damage(member, kind)
    before = files(member.data)
    assert re.search(rf'{path.name}" is damaged at offset \d+', refusal(member))
    assert files(member.data) == before


@pytest.mark.parametrize("kind", ["journal", "snapshot"])
def test_a_wiped_follower_comes_back(cluster, kind):
    ensemble, member, names = prepare(cluster, 3, kind)
    shutil.rmtree(member.data)
    member.amend({"myid": member.id})
    member.start()
    check_that_it_votes(ensemble, member, names)


# A limit on the size of files stands in for a full disk. At 0, the server cannot log either.
@pytest.mark.parametrize("limit", [0, 100_000])
def test_a_lone_server_with_a_full_disk_only_needs_space(cluster, limit):
    member = cluster(1).leader()
    acknowledged = fill(member, "/a", 10)
    with Raw(member) as zk, pytest.raises(ConnectionError):
        limit_file_size(member, limit)
        for number in range(10_000):
            zk.create(f"/a/more{number}", os.urandom(1000))
            acknowledged.add(f"more{number}")
    if limit:
        until_logged(member, "File too large")
    limit_file_size(member, resource.RLIM_INFINITY)
    assert children_on(member, "/a") - {f"more{number}"} == acknowledged
    more = fill(member, "/b", 5)
    member.kill()
    member.start()
    assert children_on(member, "/a") >= acknowledged
    assert children_on(member, "/b") == more


@pytest.mark.parametrize("whose", ["follower", "leader"])
def test_an_ensemble_carries_on_beside_a_full_disk(cluster, whose):
    ensemble = cluster()
    (healthy, follower), leader = ensemble.followers(), ensemble.leader()
    full = leader if whose == "leader" else follower
    limit_file_size(full, 100_000)
    names = fill(healthy, "/a", 300)
    until_logged(full, "File too large")
    limit_file_size(full, resource.RLIM_INFINITY)
    check_that_it_votes(ensemble, full, names)

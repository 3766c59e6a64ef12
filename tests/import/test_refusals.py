"""Sources that are damaged, and destinations that will not do."""

import os
import random
import re
import resource
import shutil
import signal
import struct
import subprocess
import zlib
from contextlib import suppress

import pytest

from tests.ensemble.support import BINARY, LIMIT

from .support import are_alike, contents, imported, numbered, refused, run_import, zxid_of


def records(log):
    """The offset of each record, and then of the end."""
    content, offsets = log.read_bytes(), [16]
    while length := struct.unpack_from(">i", content, offsets[-1] + 8)[0]:
        offsets.append(offsets[-1] + 13 + length)
    return offsets


def overwrite(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


def flip(path, offset, bit=0):
    overwrite(path, offset, bytes([path.read_bytes()[offset] ^ 1 << bit]))


def place(path, offset):
    return f'{path.name}" at offset {offset}'


def last_zxid(report):
    return int(re.search(r"up to zxid (0x\w+)", report)[1], 16)


@pytest.fixture
def log(source):
    return numbered(source, "log")[-1]


@pytest.fixture
def only_snapshot(source):
    """The newest, after a purge of all that came before it."""
    *older, newest = numbered(source, "snapshot")
    for path in [*older, numbered(source, "log")[0]]:
        path.unlink()
    return newest


def test_a_flipped_bit_anywhere_in_a_record(source, log, new):
    offsets = records(log)
    for start, end in [offsets[5:7], offsets[-2:]]:
        for offset in [*range(start, start + 14), *range(start + 14, end, 7), end - 1]:
            flip(log, offset, offset % 8)
            assert place(log, start) in refused(source, new)
            flip(log, offset, offset % 8)


def test_a_frame_overwritten_to_reach_into_the_zeros_is_no_torn_write(source, log, new):
    start = records(log)[5]
    overwrite(log, start + 4, struct.pack(">ii", 12345, 20_000))
    assert place(log, start) + ": a record has the wrong length" in refused(source, new)


def test_zeros_in_the_middle_are_not_the_end(source, log, new):
    start, end = records(log)[5:7]
    overwrite(log, start, bytes(end - start))
    assert place(log, start) in refused(source, new)


def test_a_torn_last_write_is_left_out(source, log, tmp_path):
    whole = last_zxid(imported(source, tmp_path / "whole"))
    start, end = records(log)[-2:]
    for kept in [end - 1, start + 40, start + 12, start + 11, start + 6]:
        overwrite(log, kept, bytes(end - kept))
        report = imported(source, tmp_path / str(kept))
        assert last_zxid(report) == whole - 1
        assert place(log, start) + ", was never finished" in report


def test_a_log_cut_short(source, log, new, tmp_path):
    offsets = records(log)
    for start, size in [(offsets[-2], offsets[-1] - 1), (offsets[-3], offsets[-3] + 9)]:
        os.truncate(log, size)
        assert place(log, start) + ": the file ends" in refused(source, new)
    assert place(log, start) in imported(source, tmp_path / "accepted", "--accept-incomplete-log")
    os.truncate(log, start)
    assert "make sure that it was copied whole" in imported(source, tmp_path / "bare")
    os.truncate(log, 10)
    assert place(log, 0) in refused(source, new)


def test_a_log_missing_from_the_middle(source, new):
    for snapshot in numbered(source, "snapshot")[1:]:
        snapshot.unlink()
    logs = numbered(source, "log")
    logs[1].unlink()
    message = refused(source, new, "--accept-incomplete-log")
    assert place(logs[2], 16) in message
    assert f"between zxids {zxid_of(logs[1]) - 1:#x} and {zxid_of(logs[2]):#x}" in message


def test_a_forgotten_log_directory(source, new, tmp_path):
    (tmp_path / "logs").mkdir()
    for log in numbered(source, "log"):
        shutil.move(log, tmp_path / "logs")
    assert "--log-dir" in refused(source, new)
    imported(source, new, "--log-dir", tmp_path / "logs")


def test_logs_that_end_before_the_snapshot(source, new):
    """As in a dataLogDir that is no longer used. No write shows in the first snapshot."""
    first = numbered(source, "snapshot")[0]
    first.rename(first.with_name("snapshot.fffff"))
    assert "before the snapshot's 0xfffff" in refused(source, new)
    assert "before the snapshot's" in imported(source, new, "--accept-incomplete-log")


def test_a_damaged_snapshot_that_nothing_can_replace(source, only_snapshot, new):
    whole = only_snapshot.read_bytes()
    # ZooKeeper's seals are 13 bytes each, around a digest of 20 and a zxid of 8.
    ends = [len(whole) - back for back in (1, 13, 22, 33, 55, 68)]
    chosen = random.Random(1).sample(range(len(whole) - 68), 25)
    for offset in [0, 5, 17, *ends, *chosen]:
        only_snapshot.write_bytes(whole)
        flip(only_snapshot, offset, offset % 8)
        assert place(only_snapshot, "") in refused(source, new)
        only_snapshot.write_bytes(whole[:offset])
        assert place(only_snapshot, "") in refused(source, new)


def test_a_compressed_snapshot_cut_short(source, only_snapshot, new):
    packed = only_snapshot.with_name(only_snapshot.name + ".gz")
    packed.write_bytes(zlib.compress(only_snapshot.read_bytes(), wbits=31)[:-3])
    only_snapshot.unlink()
    assert re.search(r'\.gz" at offset \d+ once decompressed', refused(source, new))


def test_an_unfinished_snapshot_is_passed_over(source, new, tmp_path):
    imported(source, tmp_path / "whole")
    newest = numbered(source, "snapshot")[-1]
    os.truncate(newest, 1000)
    assert place(newest, "") in imported(source, new)
    assert are_alike(new, tmp_path / "whole")


def test_older_files_must_reach_a_snapshot_that_is_passed_over(source, new):
    newest = numbered(source, "snapshot")[-1]
    os.truncate(newest, 1000)
    for log in numbered(source, "log")[1:]:
        log.unlink()
    assert f"shows zxid {zxid_of(newest):#x}, which the log lacks" in refused(source, new)


def test_a_change_that_only_the_digest_shows(source, log, new):
    """As if ZooKeeper had logged a value that had gone bad in its memory."""
    start, end = records(log)[-2:]
    payload = log.read_bytes()[start + 12 : end - 1].replace(b"/abandoned", b"/abandonex")
    overwrite(log, start, struct.pack(">qi", zlib.adler32(payload), len(payload)) + payload)
    message = refused(source, new)
    assert "differ from the digest" in message and place(log, start) in message
    report = imported(source, new, "--accept-wrong-digest")
    assert "differ from the digest" in report and "They agree" not in report


def test_directories_that_hold_nothing_of_zookeepers(tmp_path, new):
    assert "holds no data of ZooKeeper's" in refused(tmp_path, new)
    assert "cannot read" in refused(tmp_path / "mistyped", new)


def test_destinations_that_are_taken(source, new, tmp_path):
    imported(source, new)
    before = contents(tmp_path)
    assert "already holds data of Zoolet's" in run_import(source, new).stderr
    for theirs in [source, source / "version-2", source / "version-2" / "new"]:
        assert "never writes to" in run_import(source, theirs).stderr
    assert run_import(source, tmp_path / "mistyped.cfg").returncode == 1
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_nothing(source, new):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    command = [BINARY, "import", source, new]
    done = subprocess.run(
        command, preexec_fn=limit, capture_output=True, text=True, timeout=LIMIT, check=False
    )
    assert done.returncode == 1 and "File too large" in done.stderr
    assert not new.parent.exists()


@pytest.mark.parametrize("disturbance", ["interrupted", "stop ZooKeeper first"])
def test_a_disturbed_import_leaves_nothing(source, log, new, disturbance):
    """A pipe in place of the log holds the import up for as long as it takes."""
    content = log.read_bytes()
    log.unlink()
    os.mkfifo(log)
    with subprocess.Popen([BINARY, "import", source, new], stderr=subprocess.PIPE) as process:
        with suppress(BrokenPipeError), log.open("wb") as pipe:
            if disturbance == "interrupted":
                process.send_signal(signal.SIGINT)
            else:
                log.with_name("log.fffff").touch()
            pipe.write(content[:60_000])
        assert disturbance in process.communicate(timeout=LIMIT)[1].decode()
    assert process.returncode == 1
    assert not new.parent.exists()


def test_serving_zookeepers_directory_names_the_command(source):
    config = source.parent / "zoo.cfg"
    config.write_text(f"dataDir={source}\n")
    command = [BINARY, "serve", config]
    done = subprocess.run(command, capture_output=True, text=True, timeout=LIMIT, check=False)
    assert done.returncode == 1 and "`zoolet import`" in done.stderr

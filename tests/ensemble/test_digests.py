"""`zoolet verify`, `audit` and `journal`, and the repair of a bit flipped in a server's memory."""

import contextlib
import json
import os
import shutil
import signal
import socketserver
import struct
import subprocess
import threading
import time
import uuid
import zlib
from pathlib import Path

import pytest
from kazoo.client import KazooClient
from kazoo.security import make_digest_acl

from benches.ensemble import HOST, ROOT, Ensemble, free_port, zookeeper

from .raw import CREATE, Raw, creation
from .support import BINARY, LIMIT, Background, Cluster, children_on, files, fill, until

AGREE, USAGE, DIVERGED, UNCHECKED = 0, 2, 3, 4
SNAPSHOTS = {"snapSizeLimitInKb": 16}
LOCKED = make_digest_acl("ann", "secret", all=True)
CONTROLS = "\x1b[2J\x7f\x9b\u202e"


def run(*arguments):
    command = [BINARY, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=LIMIT, check=False)


def check(status, *arguments):
    """The JSON report, and the text, of a command that must end in `status` both ways."""
    report, text = run(*arguments, "--json"), run(*arguments)
    assert (report.returncode, text.returncode) == (status, status), text.stdout + text.stderr
    return json.loads(report.stdout), text.stdout


def entries(directory, *options):
    done = run("journal", directory, "--json", *options)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def entry_of(directory, path):
    return next(e for e in entries(directory, "--decode") if e["transaction"].get("path") == path)


def stop(*members):
    for member in members:
        assert member.kill(signal.SIGTERM) == 0


def forge(directory, path, old, new):
    """Changes a transaction and seals it again, as a bug before the checksum would. Its zxid."""
    entry = entry_of(directory, path)
    file, start = directory / entry["file"], entry["offset"]
    content = bytearray(file.read_bytes())
    sizes = content[start + 4]
    end = start + 5 + (sizes & 15) + (sizes >> 4 & 7) + entry["size"]
    record = content[start + 4 : end].replace(old, new)
    place = ~start % 2**64 if sizes & 0x80 else int(entry["zxid"], 16)
    product = (struct.unpack_from("<Q", content, 44)[0] ^ place) * 0x9E3779B97F4A7C15
    folded = (product >> 64) ^ (product % 2**64)
    seed = (folded >> 32) ^ (folded % 2**32)
    content[start:end] = struct.pack("<I", zlib.crc32(record, seed)) + record
    file.write_bytes(content)
    return entry["zxid"]


def flip(file, offset):
    content = bytearray(file.read_bytes())
    content[offset] ^= 1
    file.write_bytes(content)


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """For each mode, the directories of three stopped servers, and a session's password."""
    made = {}
    for mode in ["realtime", "off"]:
        with Cluster(3, SNAPSHOTS | {"digest.mode": mode, "autopurge.snapRetainCount": 99}) as zks:
            zk = KazooClient(zks.leader().address)
            zk.start(LIMIT)
            password = zk.client_id[1]
            zk.create("/early", b"right")
            fill(zks.leader(), "/bulk", 20)
            for member in zks.members:
                until(lambda m=member: list(m.data.glob("snapshot-" + "?" * 16)), "a snapshot")
            zk.create("/late", b"right")
            zk.create("/locked", CONTROLS.encode(), [LOCKED])
            zk.create("/binary", b"\xff\x00")
            zk.stop()
            zk.close()
            for member in zks.members:
                children_on(member, "/")
            stop(*zks.followers(), zks.leader())
            place = tmp_path_factory.mktemp(mode)
            made[mode] = [shutil.copytree(m.data, place / str(m.id)) for m in zks.members], password
    return made


@pytest.fixture
def copies(originals, tmp_path):
    def copy(mode="realtime"):
        return [shutil.copytree(one, tmp_path / mode / one.name) for one in originals[mode][0]]

    return copy


def test_verify_agrees_on_sound_copies_and_changes_nothing(copies):
    directories = copies()
    paths = [path for one in directories for path in [one, *one.iterdir()]]
    for path in paths:
        path.chmod(0o500)

    def state():
        return [files(one) for one in directories], [path.stat().st_ctime_ns for path in paths]

    before = state()
    report, _ = check(AGREE, "verify", *directories)
    check(AGREE, "verify", directories[0])
    entries(directories[0])
    assert state() == before
    assert int(report["zxid"], 16) == min(int(one["committed"], 16) for one in report["replicas"])
    assert len({one["digest"] for one in report["replicas"]}) == 1


@pytest.mark.parametrize("mode", ["realtime", "off"])
def test_verify_names_the_odd_replica_its_transaction_and_its_znode(copies, mode):
    first, odd, third = copies(mode)
    zxid = forge(odd, "/late", b"right", b"wrong")
    report, text = check(DIVERGED, "verify", odd, first, third)
    assert (report["odd"], report["first_difference"]["zxid"]) == ([str(odd)], zxid)
    differences = [{"znode": "/late", "how": "differs", "fields": ["data"]}]
    assert [state["differences"] for state in report["states"]] == [differences]
    for phrase in [f"odd one out: {odd}", f"differs is {zxid}", 'znode "/late" differs in data']:
        assert phrase in text
    assert check(DIVERGED, "verify", first, odd)[0]["odd"] == []
    twin = shutil.copytree(odd, odd.with_name("twin"))
    assert check(DIVERGED, "verify", first, odd, twin)[0]["odd"] == []
    alone, _ = check(DIVERGED if mode == "realtime" else AGREE, "verify", odd)
    assert mode == "off" or alone["replicas"][0]["mismatch"]["zxid"] == zxid


def test_verify_holds_a_snapshot_against_the_journal_before_it(copies):
    directory = copies("off")[0]
    zxid = forge(directory, "/early", b"right", b"wrong")
    report, text = check(DIVERGED, "verify", directory)
    assert report["replicas"][0]["wrong_snapshot"]["first_write"] == zxid
    assert 'znode "/early" differs in data' in text


@pytest.mark.parametrize("kind", ["manifest", "snapshot", "journal", "missing"])
def test_verify_never_passes_a_damaged_file(copies, kind):
    directories = copies()
    entry = entry_of(directories[0], "/early")
    file, offset = {
        "manifest": (directories[0] / "zoolet.manifest", -10),
        "journal": (directories[0] / entry["file"], entry["offset"] + 12),
    }.get(kind, (min(directories[0].glob("snapshot-*")), 200))
    if kind == "missing":
        file.unlink()
    else:
        flip(file, offset)
    report, text = check(UNCHECKED, "verify", *directories)
    assert f'{file}" is damaged' in text
    assert [bool(one["problems"]) for one in report["replicas"]] == [True, False, False]


def test_verify_says_what_it_cannot_compare(copies, shared, tmp_path):
    ours, theirs = copies(), copies("off")
    assert "not all of one ensemble" in check(UNCHECKED, "verify", ours[0], theirs[1])[1]
    assert "a server has it open" in check(UNCHECKED, "verify", shared.members[0].data)[1]
    assert "holds no data" in check(UNCHECKED, "verify", tmp_path)[1]
    assert "No such file" in check(UNCHECKED, "verify", ours[0], tmp_path / "absent")[1]
    assert not (tmp_path / "absent").exists()
    assert run("verify", ours[0], f"{ours[0]}/.").returncode == USAGE
    assert run("verify", *ours, "--log-dir", tmp_path).returncode == USAGE


def test_verify_needs_a_zxid_that_all_still_have(cluster):
    ensemble = cluster(3, SNAPSHOTS | {"autopurge.snapRetainCount": 1})
    (behind, _), leader = ensemble.followers(), ensemble.leader()
    children_on(behind, "/")
    stop(behind)
    first_segment = min(leader.data.glob("journal-*"))
    # Each start begins a segment, so that there is one to purge.
    ensemble.restart()
    with Raw.when_serving(leader) as raw:
        until(lambda: raw.set("/", os.urandom(8000)) or not first_segment.exists(), "a purge")
        ensemble.restart()
    segments = set(leader.data.glob("journal-*"))
    with Raw.when_serving(leader) as raw:
        until(lambda: raw.set("/", os.urandom(8000)) or not min(segments).exists(), "a purge")
    stop(leader)
    check(AGREE, "verify", leader.data)
    assert "no committed zxid" in check(UNCHECKED, "verify", leader.data, behind.data)[1]


def test_a_separate_log_directory_is_named(copies, tmp_path):
    data, log = copies()[0], tmp_path / "log"
    listed = entries(data)
    log.mkdir()
    for segment in list(data.glob("journal-*")):
        shutil.move(segment, log)
    assert "the file is missing" in check(UNCHECKED, "verify", data)[1]
    check(AGREE, "verify", data, "--log-dir", log)
    assert entries(data, "--log-dir", log) == listed


def test_journal_lists_a_range_and_keeps_secrets(originals):
    (directory, *_), password = originals["realtime"]
    late, binary = entry_of(directory, "/late"), entry_of(directory, "/binary")
    some = entries(directory, "--from", late["zxid"], "--to", int(binary["zxid"], 16), "--decode")
    assert [entry["transaction"].get("data") for entry in some] == ["right", CONTROLS, None]
    assert some[1]["transaction"]["acl"] == [{"scheme": "digest", "id": "ann:x", "perms": 31}]
    assert binary["transaction"]["data_base64"] == "/wA="
    line = run("journal", directory, "--from", late["zxid"], "--to", late["zxid"]).stdout
    assert line.split() == [late["zxid"], str(late["size"]), "bytes", "committed"]
    for options in [["--decode"], ["--decode", "--json"]]:
        text = run("journal", directory, *options).stdout
        assert "openSession" in text
        assert text.replace("\n", "").isprintable()
        for secret in [LOCKED.id.id.split(":")[1], password.hex(), "assword"]:
            assert secret not in text


def test_journal_shows_what_is_not_committed(cluster):
    ensemble = cluster(3)
    leader, followers = ensemble.leader(), ensemble.followers()
    with Raw.when_serving(leader) as raw:
        raw.create("/kept")
        until(lambda: entry_of(leader.data, "/kept")["committed"], "the watermark")
        for follower in followers:
            follower.send_signal(signal.SIGSTOP)
        for follower in followers:
            os.waitid(os.P_PID, follower.process.pid, os.WSTOPPED | os.WNOWAIT)
        raw.send(CREATE, creation("/doubtful"))
        until(lambda: "/doubtful" in run("journal", leader.data, "--decode").stdout, "the write")
    assert "has the directory open" in run("journal", leader.data).stderr
    leader.kill()
    assert not entry_of(leader.data, "/doubtful")["committed"]
    assert entry_of(leader.data, "/kept")["committed"]
    check(AGREE, "verify", leader.data)


def test_journal_stops_at_damage_and_quietly_at_a_closed_pipe(copies):
    directory = copies()[0]
    reader, writer = os.pipe()
    os.close(reader)
    command = [BINARY, "journal", directory]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")
    entry = entry_of(directory, "/late")
    flip(directory / entry["file"], entry["offset"] + 12)
    done = run("journal", directory)
    assert (done.returncode, f"damaged at offset {entry['offset']}" in done.stderr) == (1, True)
    assert int(done.stdout.splitlines()[-1].split()[0], 16) == int(entry["zxid"], 16) - 1


@pytest.fixture
def mocks():
    """Addresses of servers that each give a fixed reply, or a list's in turn, or never one."""
    servers, over = [], threading.Event()

    def serve(reply):
        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                assert self.request.recv(4) == b"hash"
                if reply is None:
                    over.wait(LIMIT)
                    return
                text = reply if isinstance(reply, str) else reply.pop(0)
                with contextlib.suppress(ConnectionError):
                    self.request.sendall(text.encode())

        servers.append(socketserver.ThreadingTCPServer((HOST, 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01], daemon=True).start()
        return f"{HOST}:{servers[-1].server_address[1]}"

    yield lambda *replies: [serve(reply) for reply in replies]
    over.set()
    for server in servers:
        server.shutdown()
        server.server_close()


LOG = "80: 1\n100: -2\n180: 3\n"


def test_audit_names_the_odd_server_and_the_range(mocks):
    odd, *others = mocks("80: 1\n100: 7\n180: 8\n", LOG, LOG)
    report, text = check(DIVERGED, "audit", odd, *others)
    assert report["odd"] == [odd]
    assert report["first_difference"] == {
        "after": "0x80",
        "zxid": "0x100",
        "sides": [others, [odd]],
    }
    assert f"odd one out: {odd}" in text
    report, _ = check(DIVERGED, "audit", odd, others[0], f"{HOST}:{free_port()}")
    assert report["odd"] == []


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("80: 1\n", "lags at zxid 0x80"),
        ("200: 4\n", "no zxid"),
        ("", "no digests"),
        ("0: 5\n", "no digests"),
        ("hash is not executed because it is not in the whitelist.\n", "4lw.commands.whitelist"),
        (LOG[:-1], "not a digest"),
        (LOG + "180: 4\n", "two digests"),
        (CONTROLS, r"\x1b[2J"),
        pytest.param(LOG * 20_000, "longer than", id="endless"),
        (None, "did not answer"),
    ],
)
def test_audit_never_passes_what_it_could_not_check(mocks, reply, reason):
    done = run("audit", "--timeout", 0.4, *mocks(LOG, LOG, reply))
    assert (done.returncode, reason in done.stdout) == (UNCHECKED, True), done.stdout
    assert done.stdout.replace("\n", "").isprintable()


def test_audit_waits_for_a_server_that_is_catching_up(mocks):
    done = run("audit", "--timeout", LIMIT, *mocks(LOG, ["80: 1\n", LOG]))
    assert (done.returncode, done.stdout) == (AGREE, "agree at zxid 0x180\n")


def test_audit_needs_two_servers_that_answer(mocks):
    (address,) = mocks(LOG)
    assert run("audit", address).returncode == USAGE
    assert "another name" in check(UNCHECKED, "audit", f"{address},{address}")[1]
    assert "cannot be reached" in check(UNCHECKED, "audit", address, f"{HOST}:{free_port()}")[1]


def test_a_continuous_audit_remembers_its_worst_round_and_ends_on_ctrl_c(mocks):
    servers = mocks(LOG, [LOG, "180: 9\n", LOG])
    done = run("audit", "--interval", 0.01, "--rounds", 3, "--json", *servers)
    verdicts = [json.loads(line)["verdict"] for line in done.stdout.splitlines()]
    assert (done.returncode, verdicts) == (DIVERGED, ["agree", "diverged", "agree"])
    command = [BINARY, "audit", "--interval", "30", "--rounds", "2", *mocks(LOG, LOG)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as auditor:
        assert auditor.stdout.readline().startswith("agree")
        auditor.send_signal(signal.SIGINT)
        assert (auditor.wait(LIMIT), auditor.stdout.read()) == (AGREE, "")


def test_audit_of_real_servers_under_load_and_after_one_has_diverged(cluster):
    ensemble = cluster(3, {"digest.mode": "online"})
    leader, odd = ensemble.leader(), ensemble.followers()[0]
    audit = ["audit", "--timeout", LIMIT / 2, ensemble.addresses()]
    fill(leader, "/before", 150, size=1)
    with Raw.when_serving(leader) as raw:
        raw.create("/late", b"right")
        with Background(lambda: raw.set("/", b""), pause=0.001):
            check(AGREE, *audit)
    children_on(odd, "/")
    stop(odd)
    zxid = int(forge(odd.data, "/late", b"right", b"wrong"), 16)
    odd.start()
    children_on(odd, "/")
    report, _ = until(lambda: run(*audit).returncode == DIVERGED and check(DIVERGED, *audit))
    assert report["odd"] == [odd.address]
    span = report["first_difference"]
    assert int(span["after"], 16) < zxid <= int(span["zxid"], 16)


def test_audit_of_apache_zookeeper():
    with Ensemble(zookeeper(), {"4lw.commands.whitelist": "hash"}) as ensemble:
        addresses = ensemble.addresses()
        assert "no digests" in check(UNCHECKED, "audit", addresses)[1]
        fill(ensemble.leader(), "/bulk", 300, size=1)
        for member in ensemble.members:
            children_on(member, "/")
        report, _ = check(AGREE, "audit", addresses)
        assert int(report["zxid"], 16) % 2**32 == 256


def flip_in_memory(member, needle):
    """Flips the last bit of `needle` in the heap of our own child, and says when."""
    process = Path(f"/proc/{member.process.pid}")
    with (process / "mem").open("r+b", buffering=0) as memory:
        for fields in map(str.split, (process / "maps").read_text().splitlines()):
            if fields[1] != "rw-p" or fields[4] != "0":
                continue
            start, end = (int(address, 16) for address in fields[0].split("-"))
            for base in range(start, end, 1 << 24):
                size = min(end - base, (1 << 24) + len(needle) - 1)
                with contextlib.suppress(OSError):
                    found = os.pread(memory.fileno(), size, base).find(needle)
                    if found >= 0:
                        last = base + found + len(needle) - 1
                        os.pwrite(memory.fileno(), bytes([needle[-1] ^ 1]), last)
                        return time.monotonic()
    raise AssertionError("the value is not in the server's memory")


def served(member, path):
    """None while the server is not answering."""
    with contextlib.suppress(ConnectionError), Raw(member) as raw:
        return raw.get(path)


def test_a_bit_flipped_in_a_follower_and_then_in_the_leader_is_put_right(cluster):
    interval_ms = 1000
    ensemble = cluster(3, {"digest.scrubIntervalMs": interval_ms})

    def corrupt(member):
        """Nothing if the scrub was quicker than the read, which would prove nothing."""
        ensemble.leader()
        path, value = f"/{uuid.uuid4().hex}", os.urandom(32)
        with contextlib.suppress(ConnectionError), Raw.when_serving(member) as raw:
            raw.create(path, value)
            # Only the tree keeps path and data side by side: messages have a length between them.
            flipped_at = flip_in_memory(member, path.encode() + value)
            if raw.get(path) == value[:-1] + bytes([value[-1] ^ 1]):
                return path, value, flipped_at

    for role, pick in [("follower", lambda: ensemble.followers()[0]), ("leader", ensemble.leader)]:
        member = pick()
        path, value, flipped_at = until(lambda m=member: corrupt(m), "a wrong answer")
        until(lambda m=member, p=path, v=value: served(m, p) == v, "the right answer")
        delay = time.monotonic() - flipped_at
        print(f"{role}: right after {delay:.2f} s, with a scrub every {interval_ms} ms")
        evidence = member.data / "evidence"
        line = f'znode "{path}" differs in data'
        until(lambda e=evidence, w=line: any(w in f.read_text() for f in e.glob("*")), "evidence")
    check(AGREE, "audit", "--timeout", LIMIT / 2, ensemble.addresses())
    stop(*ensemble.members)
    check(AGREE, "verify", *(member.data for member in ensemble.members))


def test_the_release_build_has_no_sabotage():
    def features(edges):
        command = ["cargo", "tree", "--workspace", "--edges", edges, "--format", "{p} {f}"]
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout

    assert "sabotage" in features("all")
    assert "sabotage" not in features("no-dev")
    assert b"sabotage" not in BINARY.read_bytes().lower()

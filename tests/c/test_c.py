"""The C ABI. `make test` builds the programs that these run."""

import ctypes
import re
import subprocess

import zoolet
from benches.ensemble import BUILD, ROOT, free_port

HEADER = (ROOT / "include/zoolet.h").read_text()
LIBRARY = ROOT / "target/release/libzoolet.so"


def test_the_api(tmp_path):
    done = subprocess.run([BUILD / "tests/c/api", tmp_path], capture_output=True, text=True)
    assert (done.returncode, done.stderr, done.stdout) == (0, "", f"{zoolet.__version__}\n")


def test_children_modes_acls_and_multi():
    done = subprocess.run([BUILD / "tests/c/znodes"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_status_events_membership_and_recovery(tmp_path):
    command = [BUILD / "tests/c/ensemble", *(f"127.0.0.1:{free_port()}" for _ in range(2))]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_header_has_exactly_the_status_codes_of_the_library():
    text_of = ctypes.CDLL(str(LIBRARY)).zoolet_status_text
    text_of.restype = ctypes.c_char_p
    defined = re.findall(r"\* (.*)\n \*/\n#define (ZOOLET_\w+) (-\d+)\n", HEADER)
    in_header = {int(code): text for text, name, code in defined if name != "ZOOLET_ANY_VERSION"}
    assert in_header == {code: text_of(code).decode() for code in zoolet._native.ERROR_CODES}
    assert (text_of(0), text_of(1)) == (b"success", b"unknown status")


def test_the_library_exports_exactly_the_functions_of_the_header():
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True)
    exported = {line.split()[-1] for line in symbols.splitlines()}
    assert exported == set(re.findall(r"^\w[\w *]*\b(zoolet_\w+)\(", HEADER, re.MULTILINE))

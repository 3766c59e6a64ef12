"""What the libraries export, and that it only ever grows."""

import ctypes
import re
import subprocess
import sys

from benches.ensemble import BUILD, ROOT

HEADER = (ROOT / "include/zoolet.h").read_text()
FROZEN = (ROOT / "tests/c/1.0/zoolet.h").read_text()
LIBRARY = ROOT / "target/release/libzoolet.so"
SYMBOLS = (ROOT / "bindings/c/symbols.txt").read_text().split()
FUNCTIONS = re.findall(r"^(\w[\w *]*)\b(zoolet_\w+)\(([^)]*)\);", HEADER, re.MULTILINE)


def defined(*options):
    lines = subprocess.check_output(["nm", "--defined-only", *options], text=True).splitlines()
    return sorted(line.split()[2] for line in lines if len(line.split()) == 3)


def test_the_header_and_both_libraries_have_exactly_the_listed_symbols():
    assert sorted(name for _, name, _ in FUNCTIONS) == SYMBOLS
    assert defined("--dynamic", LIBRARY) == SYMBOLS
    assert defined("--extern-only", BUILD / "libzoolet.a") == SYMBOLS


def test_nothing_of_the_command_is_in_the_library():
    names = " ".join(defined("--demangle", LIBRARY))
    assert "tokio::" in names
    assert not re.findall(r"\b(?:clap\w*::|mimalloc::|mi_malloc|signal_hook|indicatif::)", names)


def test_the_header_has_exactly_the_status_codes_of_the_library():
    text_of = ctypes.CDLL(str(LIBRARY)).zoolet_status_text
    text_of.restype = ctypes.c_char_p
    codes = HEADER.split("# Status codes")[1].split("// # ")[0]
    listed = {int(code): text for text, code in re.findall(r"// (.*)\n#define \w+ (-?\d+)", codes)}
    known = {code: text_of(code).decode() for code in range(-5000, 10)}
    assert listed == {code: text for code, text in known.items() if text != "unknown status"}


def test_each_function_says_on_which_threads_and_who_frees():
    pattern = r"((?:^//.*\n)+)\w[\w *]*\b(zoolet_\w+)\(([^)]*)\);"
    documented = re.findall(pattern, HEADER, re.MULTILINE)
    assert len(documented) == len(FUNCTIONS)
    for comment, name, parameters in documented:
        assert "thread" in comment, name
        assert "free" in comment or "**" not in parameters, name


def declarations(header):
    code = re.sub(r"//.*", "", header)
    constants = re.findall(r"^#define (?!ZOOLET_VERSION).*", code, re.MULTILINE)
    code = " ".join(re.sub(r'^(#|extern "C"|} *$).*', "", code, flags=re.MULTILINE).split())
    structs = dict(re.findall(r"struct (\w+) \{(.*?)\}", code))
    rest = re.sub(r"\{.*?\}", "", code).split(";")
    return {each.strip() for each in [*constants, *rest]}, structs


def test_all_of_the_frozen_header_is_still_there():
    (old, old_structs), (new, new_structs) = declarations(FROZEN), declarations(HEADER)
    assert len(old) > 200 and len(old_structs) > 10
    assert old <= new
    for name, fields in old_structs.items():
        may_grow = fields.startswith(" size_t size;")
        assert new_structs[name].startswith(fields) if may_grow else new_structs[name] == fields


# In a process of its own, since the fault would be a crash.
CALL_WITH_NULLS = """
import ctypes, sys
library = ctypes.CDLL(sys.argv[1])
for name in sys.argv[2:]:
    print(name, getattr(library, name)(*[None] * 10), flush=True)
"""


def test_every_function_takes_null_for_everything():
    command = [sys.executable, "-c", CALL_WITH_NULLS, LIBRARY, *SYMBOLS]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout[-200:]
    results = dict(map(str.split, done.stdout.splitlines()))
    fallible = [name for kind, name, _ in FUNCTIONS if kind.strip() == "zoolet_status"]
    assert {results[name] for name in fallible} == {"-8"}

"""`make install`, and the examples built from what it installed, outside the checkout."""

import os
import re
import shlex
import shutil
import subprocess

import pytest

from benches.ensemble import ROOT

STRICT = "-Wall -Wextra -pedantic -Werror"
# What each prints when it is run for the second time on a directory.
EXAMPLES = {
    "live_config.c": r"/settings/colour was green\n/settings/colour is now green\n",
    "poll_loop.c": r"visit 4\nvisit 5\nvisit 6\n",
    "election.cpp": r"(.* leads, with the token \d+\n){3}the last report is by \w+\n",
}
PROJECT = f"""
cmake_minimum_required(VERSION 3.16)
project(examples C CXX)
set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
add_compile_options({STRICT})
find_package(zoolet 0.1 REQUIRED)
foreach(source {" ".join(EXAMPLES)})
  get_filename_component(name ${{source}} NAME_WE)
  add_executable(${{name}} ${{source}})
  target_link_libraries(${{name}} zoolet::${{KIND}})
endforeach()
"""


def run(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    # What `make test` has built is installed, rather than built again with other features.
    built = [f"--old-file={name}" for name in ("c-libraries", "release", "build/libzoolet.a")]
    options = [] if os.environ.get("ZOOLET_FULL_INSTALL") else [*built, "C_BUILT=target/release"]
    run("make", *options, "install", f"PREFIX={prefix}", cwd=ROOT)
    return prefix


@pytest.fixture
def outside(tmp_path):
    for source in EXAMPLES:
        shutil.copy(ROOT / "examples" / source, tmp_path)
    return tmp_path


def needs(file):
    return set(re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "--dynamic", file)))


def check_examples(directory, is_static):
    for source, expected in EXAMPLES.items():
        program = directory / source.split(".")[0]
        assert ("libzoolet.so.1" in needs(program)) != is_static
        run(program, f"{program}-data")
        assert re.fullmatch(expected, run(program, f"{program}-data"))


@pytest.mark.parametrize("is_static", [False, True])
def test_the_examples_build_by_pkg_config(prefix, outside, is_static):
    environment = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    options = ["--cflags", "--libs", *["--static"] * is_static]
    flags = run("pkg-config", *options, "zoolet", env=environment)
    if is_static:
        flags = flags.replace("-lzoolet", "-l:libzoolet.a")
    for source in EXAMPLES:
        name, kind = source.split(".")
        compiler = "cc -std=c99" if kind == "c" else "c++ -std=c++17"
        command = f"{compiler} {STRICT} {source} -o {name} {flags} -Wl,-rpath,{prefix}/lib"
        run(*shlex.split(command), cwd=outside)
    check_examples(outside, is_static)


@pytest.mark.parametrize("kind", ["zoolet", "static"])
def test_the_examples_build_by_cmake(prefix, outside, kind):
    (outside / "CMakeLists.txt").write_text(PROJECT)
    run("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}", f"-DKIND={kind}", cwd=outside)
    run("cmake", "--build", "out", cwd=outside)
    check_examples(outside / "out", kind == "static")


def test_the_command_has_the_version_of_the_library(prefix):
    version = run("pkg-config", "--modversion", prefix / "lib/pkgconfig/zoolet.pc").strip()
    assert run(prefix / "bin/zoolet", "--version").split() == ["zoolet", version]


def test_the_shared_library_is_versioned_and_needs_only_the_c_runtime(prefix):
    library = prefix / "lib/libzoolet.so"
    dynamic = run("readelf", "--dynamic", library)
    assert "soname: [libzoolet.so.1]" in dynamic and "NODELETE" in dynamic
    runtime = r"lib(c|m|dl|rt|pthread|gcc_s)\.so\.\d|ld-linux.*"
    assert needs(library) and all(re.fullmatch(runtime, name) for name in needs(library))


def test_the_static_library_links_beside_another_that_is_made_of_rust(prefix, outside):
    (outside / "other.rs").write_text(
        '#[no_mangle] extern "C" fn other() -> bool { std::panic::catch_unwind(|| ()).is_ok() }'
    )
    run("rustc", "--crate-type=staticlib", "other.rs", cwd=outside)
    libraries = [prefix / "lib/libzoolet.a", "libother.a", "-pthread", "-ldl", "-lm"]
    run("cc", f"-I{prefix}/include", "poll_loop.c", "-Wl,-u,other", *libraries, cwd=outside)
    assert run("./a.out", "data", cwd=outside) == "visit 1\nvisit 2\nvisit 3\n"

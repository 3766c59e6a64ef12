"""The build backend: maturin's, except that the wheel also gets the `zoolet` command.

maturin builds either an extension or a program. So this builds the program first, and puts it where
maturin finds a wheel's scripts. What pip installs is then the very program that cargo builds.
"""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import maturin
from maturin import (
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

# maturin looks for a directory of this name, and does without if there is none.
_DATA = Path("zoolet._native.data")

Settings = Mapping[str, Any] | None


def _build_command(settings: Settings) -> str:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--profile", default="release")
    parser.add_argument("--target")
    options, _others = parser.parse_known_args(maturin.get_maturin_pep517_args(settings))
    command = ["cargo", "build", "--bin", "zoolet", "--profile", options.profile]
    command += ["--target", options.target] if options.target else []
    # Naming both gives dependencies the features that they will have for the extension, so that
    # the engine is compiled once.
    command += ["--package", "zoolet", "--package", "zoolet-python"]
    output = subprocess.check_output([*command, "--message-format", "json-render-diagnostics"])
    (program,) = filter(None, (json.loads(line).get("executable") for line in output.splitlines()))
    return str(program)


@contextmanager
def _command_among_scripts(settings: Settings) -> Iterator[None]:
    program = _build_command(settings)
    (_DATA / "scripts").mkdir(parents=True, exist_ok=True)
    try:
        shutil.copy(program, _DATA / "scripts")
        yield
    finally:
        shutil.rmtree(_DATA)


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with _command_among_scripts(config_settings):
        return str(maturin.build_wheel(wheel_directory, config_settings, metadata_directory))


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with _command_among_scripts(config_settings):
        return str(maturin.build_editable(wheel_directory, config_settings, metadata_directory))

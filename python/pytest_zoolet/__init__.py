"""Fixtures that give a test a ZooKeeper of its own, with no JVM.

pytest loads this in every run, so it stands outside the package and imports that only when a
fixture is used.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from zoolet import Server, Session
    from zoolet.testing import Ensemble


def fresh_server(settings: Mapping[str, object]) -> Server:
    """What the fixture zoolet_server gives, for a fixture of a wider scope."""
    from zoolet import Server

    lenient = {"minSessionTimeout": 100, "maxClientCnxns": 0}
    return Server.in_memory(listen="127.0.0.1:0", settings={**lenient, **settings})


@pytest.fixture
def zoolet_settings() -> Mapping[str, object]:
    """The zoo.cfg keys for zoolet_server and zoolet_ensemble. Override it or parametrize it."""
    return {}


@pytest.fixture
def zoolet_server(zoolet_settings: Mapping[str, object]) -> Iterator[Server]:
    """An empty zoolet.Server in memory. Its .hosts is a connection string for any client."""
    with fresh_server(zoolet_settings) as server:
        yield server


@pytest.fixture
def zoolet_session(zoolet_server: Server) -> Iterator[Session]:
    """A zoolet.Session with zoolet_server."""
    with zoolet_server.session() as session:
        yield session


@pytest.fixture
def zoolet_ensemble(zoolet_settings: Mapping[str, object]) -> Iterator[Ensemble]:
    """A zoolet.testing.Ensemble of three, to stop, restart and partition. It too has .hosts."""
    from zoolet.testing import Ensemble

    with Ensemble(settings=zoolet_settings) as ensemble:
        yield ensemble

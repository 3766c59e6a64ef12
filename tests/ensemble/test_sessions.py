import pytest

from . import raw
from .raw import EPHEMERAL, Raw
from .support import Background, children_on, until


def test_a_silent_session_expires_while_one_that_pings_lives(shared, root):
    first, second = shared.followers()
    with Raw(first, timeout=3000) as pinging:
        pinging.create(root)
        pinging.create(f"{root}/pinging", flags=EPHEMERAL)
        with Background(lambda: pinging.must(raw.PING), 0.1), Raw(second, timeout=4000) as silent:
            silent.create(f"{root}/silent", flags=EPHEMERAL)
            assert raw.rest(silent.socket) == b""
            for member in shared.members:
                assert children_on(member, root) == {"pinging"}
    with Raw(first, resume=silent.session) as late:
        assert (late.timeout, late.session[0]) == (0, 0)


def test_closing_a_session_removes_its_ephemerals(shared, root):
    with Raw(shared.members[0]) as owner, Raw(shared.members[1]) as watcher:
        owner.create(root, flags=EPHEMERAL)
        watcher.sync()
        assert watcher.exists(root, watch=True)
        owner.must(raw.CLOSE)
        assert watcher.take_events() == [(raw.DELETED, root)]


def test_a_session_moves_and_its_former_connection_is_closed(shared, root):
    with Raw(shared.members[0]) as former:
        former.create(root, flags=EPHEMERAL)
        with Raw(shared.members[1], resume=former.session) as moved:
            assert moved.session == former.session
            assert raw.rest(former.socket) == b""
            assert moved.must(raw.GET_EPHEMERALS, raw.sized("/")) == raw.strings([root])


def test_a_wrong_password_neither_takes_a_session_nor_disturbs_it(shared, root):
    with Raw(shared.members[0]) as owner:
        with Raw(shared.members[0], resume=(owner.session[0], bytes(range(16)))) as other:
            assert other.timeout == 0
        owner.create(root, flags=EPHEMERAL)


def test_a_client_that_has_seen_more_than_the_server_is_turned_away(shared):
    with pytest.raises(ConnectionError):
        Raw(shared.members[0], seen=1 << 60)


def test_kazoo_takes_its_session_to_another_server(cluster, client):
    ensemble = cluster()
    zk = client(*ensemble.members)
    zk.create("/mine", ephemeral=True)
    session = zk.client_id
    ensemble.members[0].kill()
    until(lambda: zk.states[-1:] == ["CONNECTED"])
    assert "LOST" not in zk.states
    assert zk.exists("/mine").ephemeralOwner == session[0] == zk.client_id[0]


@pytest.mark.parametrize("size", [1, 3])
def test_sessions_survive_a_restart_and_can_still_expire(cluster, size):
    ensemble = cluster(size)
    member = ensemble.members[0]
    with Raw(member) as kept, Raw(member, timeout=2000) as abandoned:
        kept.create("/kept", flags=EPHEMERAL)
        abandoned.create("/abandoned", flags=EPHEMERAL)
        ensemble.restart()
    with Raw(ensemble.members[-1], resume=kept.session, seen=kept.zxid) as resumed:
        assert resumed.session == kept.session
        until(lambda: not resumed.exists("/abandoned"))
        assert resumed.exists("/kept")

import pytest

from . import raw
from .raw import CHANGED, CHILDREN_CHANGED, CREATED, DELETED, Raw


@pytest.fixture
def writer(shared, root):
    with Raw(shared.members[0]) as zk:
        zk.create(root)
        yield zk


@pytest.fixture
def watcher(shared, writer):
    with Raw(shared.members[1]) as zk:
        yield zk


def test_one_shot_watches_fire_once(writer, watcher, root):
    watcher.get(root, watch=True)
    watcher.children(root, watch=True)
    watcher.exists(f"{root}/a", watch=True)
    for _ in range(2):
        writer.set(root, b"new")
        writer.create(f"{root}/a")
        writer.delete(f"{root}/a")
    expected = [(CHANGED, root), (CREATED, f"{root}/a"), (CHILDREN_CHANGED, root)]
    assert watcher.take_events() == expected


def test_an_event_comes_before_the_reply_that_shows_the_change(watcher, root):
    watcher.get(root, watch=True)
    watcher.set(root, b"new")
    assert watcher.events == [(CHANGED, root)]


def test_a_persistent_watch_stays(writer, watcher, root):
    watcher.add_watch(root)
    writer.set(root, b"1")
    writer.create(f"{root}/a")
    writer.delete(f"{root}/a")
    writer.delete(root)
    writer.create(root)
    kinds = [CHANGED, CHILDREN_CHANGED, CHILDREN_CHANGED, DELETED, CREATED]
    assert watcher.take_events() == [(kind, root) for kind in kinds]


def test_a_recursive_watch_outlives_the_removal_of_another_kind(writer, watcher, root):
    watcher.add_watch(root)
    watcher.add_watch(root, recursive=True)
    watcher.must(raw.REMOVE_WATCHES, raw.sized(root) + raw.ints(4))
    writer.create_all([f"{root}/a", f"{root}/a/b"])
    writer.set(f"{root}/a/b", b"1")
    expected = [(CREATED, f"{root}/a"), (CREATED, f"{root}/a/b"), (CHANGED, f"{root}/a/b")]
    assert watcher.take_events() == expected


@pytest.mark.parametrize("changes_meanwhile", [False, True])
def test_one_shot_watches_are_restored_elsewhere(shared, writer, watcher, root, changes_meanwhile):
    def change():
        writer.set(root, b"new")
        writer.create(f"{root}/a")

    watcher.get(root, watch=True)
    watcher.socket.close()
    if changes_meanwhile:
        change()
    with Raw(shared.members[2], resume=watcher.session, seen=watcher.zxid) as moved:
        lists = b"".join(raw.strings([path]) for path in [root, f"{root}/a", root])
        moved.must(raw.SET_WATCHES, raw.long(watcher.zxid) + lists)
        if not changes_meanwhile:
            assert moved.take_events() == []
            change()
        expected = [(CHANGED, root), (CREATED, f"{root}/a"), (CHILDREN_CHANGED, root)]
        assert moved.take_events() == expected
        writer.set(root, b"again")
        assert moved.take_events() == []


def test_lasting_watches_are_restored_from_several_packets(shared, writer, watcher, root):
    with Raw(shared.members[2], resume=watcher.session) as moved:
        for persistent, recursive in [([f"{root}/p"], []), ([], [f"{root}/r"])]:
            lists = b"".join(map(raw.strings, [[], [], [], persistent, recursive]))
            moved.must(raw.SET_WATCHES2, raw.long(0) + lists)
        writer.create_all([f"{root}/p", f"{root}/p/a", f"{root}/r", f"{root}/r/a"])
        assert moved.take_events() == [
            (CREATED, f"{root}/p"),
            (CHILDREN_CHANGED, f"{root}/p"),
            (CREATED, f"{root}/r"),
            (CREATED, f"{root}/r/a"),
        ]

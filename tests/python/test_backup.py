import asyncio

import pytest

import zoolet


def value_in(directory):
    with zoolet.Server(directory) as server, server.session() as zk:
        return zk.get("/a")[0]


def test_a_backup_and_a_directory_are_restored(tmp_path):
    old, file, config = tmp_path / "old", tmp_path / "backup", tmp_path / "zoo.cfg"

    async def back_up(zk):
        return await zk.as_async().backup(str(file))

    with zoolet.Server(old) as server, server.session() as zk:
        zk.create("/a", b"1")
        first = zk.backup(file)
        changed = zk.set("/a", b"2").mzxid
        assert first < changed == asyncio.run(back_up(zk))
        with pytest.raises(zoolet.ZookeeperError, match="stop it"):
            zoolet.Server.restore(tmp_path / "new", source=old)
    assert zoolet.Server.restore(tmp_path / "new", source=file) == changed
    config.write_text(f"dataDir={tmp_path}/earlier\n")
    assert zoolet.Server.restore_from_config(config, source=old, to=first) == first
    assert [value_in(tmp_path / name) for name in ["new", "earlier"]] == [b"2", b"1"]

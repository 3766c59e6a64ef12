"""Two services register their addresses, and a client finds whichever are alive, with asyncio.

python discovery.py
"""

import asyncio

import zoolet


async def serve(hosts: str, name: str) -> None:
    def greet(_reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.write(name.encode())
        writer.close()

    listener = await asyncio.start_server(greet, "127.0.0.1", 0)
    address = "{}:{}".format(*listener.sockets[0].getsockname())
    async with (
        listener,
        zoolet.connect_async(hosts) as zk,
        zk.Group("/greeters").join(address.encode()) as membership,
    ):
        await membership.wait_lost()


async def ask(member: zoolet.Participant) -> str:
    host, port = member.data.decode().split(":")
    reader, writer = await asyncio.open_connection(host, port)
    name = await reader.read()
    writer.close()
    return name.decode()


async def greet_all(changes: zoolet.AsyncChanges[list[zoolet.Participant]], count: int) -> None:
    async for members in changes:
        if len(members) == count:
            print("greeted by", *await asyncio.gather(*map(ask, members)))
            return


async def main() -> None:
    async with zoolet.AsyncServer.in_memory(listen="127.0.0.1:0") as server, server.session() as zk:
        changes = zk.Group("/greeters").changes()
        ann = asyncio.create_task(serve(server.hosts, "ann"))
        await greet_all(changes, 1)
        bob = asyncio.create_task(serve(server.hosts, "bob"))
        await greet_all(changes, 2)
        ann.cancel()
        await greet_all(changes, 1)
        bob.cancel()
        await asyncio.wait([ann, bob])


if __name__ == "__main__":
    asyncio.run(main())

"""ZooKeeper's protocol on a bare socket, for what kazoo cannot send or would hide."""

import socket
import struct
import time
from collections import namedtuple

CREATE, DELETE, EXISTS, GET, SET, CHILDREN, SYNC, PING, CHECK, MULTI = (
    1,
    2,
    3,
    4,
    5,
    8,
    9,
    11,
    13,
    14,
)
CREATE2, REMOVE_WATCHES, CREATE_CONTAINER, CREATE_TTL, SET_WATCHES = 15, 18, 19, 21, 101
GET_EPHEMERALS, COUNT_DESCENDANTS, SET_WATCHES2, ADD_WATCH, CLOSE = 103, 104, 105, 106, -11
CREATED, DELETED, CHANGED, CHILDREN_CHANGED = 1, 2, 3, 4
MARSHALLING, UNIMPLEMENTED, BAD_ARGUMENTS, NO_NODE, QUOTA_EXCEEDED = -5, -6, -8, -101, -125
EPHEMERAL = 1
STAT_BYTES = 68
PATIENCE = 60

Reply = namedtuple("Reply", "xid zxid error body")


def ints(*numbers):
    return struct.pack(f">{len(numbers)}i", *numbers)


def long(number):
    return struct.pack(">q", number)


def sized(content):
    """A string, a buffer or a whole frame."""
    content = content.encode() if isinstance(content, str) else content
    return ints(len(content)) + content


def strings(items):
    return ints(len(items)) + b"".join(map(sized, items))


def request(opcode, body=b"", xid=1):
    return sized(ints(xid, opcode) + body)


def creation(path, data=b"", flags=0):
    return sized(path) + sized(data) + ints(1, 31) + sized("world") + sized("anyone") + ints(flags)


def multi(*parts):
    """Each part is an opcode and a body."""
    items = [ints(opcode) + b"\0" + ints(-1) + body for opcode, body in parts]
    return b"".join(items) + ints(-1) + b"\1" + ints(-1)


def dial(member):
    connection = socket.create_connection((member.host, member.port), timeout=PATIENCE)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def rest(connection):
    """All that arrives until the server hangs up."""
    received = bytearray()
    try:
        while chunk := connection.recv(1 << 16):
            received += chunk
    except ConnectionResetError:
        pass
    return bytes(received)


class Raw:
    """One connection. Leaving a `with` block drops it without closing its session."""

    def __init__(self, member, timeout=60_000, resume=None, seen=0, flag=b"\0", wait=True):
        session, password = resume or (0, bytes(16))
        self.socket, self.events, self.zxid, self._input = dial(member), [], seen, bytearray()
        try:
            greeting = ints(0) + long(seen) + ints(timeout) + long(session) + sized(password)
            self.socket.sendall(sized(greeting + flag))
            if wait:
                self.take_grant()
        except OSError:
            self.socket.close()
            raise

    @classmethod
    def when_serving(cls, member, **options):
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                return cls(member, **options)
            except ConnectionError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.02)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def take_grant(self):
        self.grant = self._frame()
        self.timeout, session, password = struct.unpack_from(">4xiq4x16s", self.grant)
        self.session = (session, password)

    def _take(self, count):
        while len(self._input) < count:
            if not (chunk := self.socket.recv(1 << 16)):
                raise ConnectionResetError("the server hung up")
            self._input += chunk
        taken = bytes(self._input[:count])
        del self._input[:count]
        return taken

    def _frame(self):
        return self._take(int.from_bytes(self._take(4), "big"))

    def send(self, opcode, body=b""):
        self.socket.sendall(request(opcode, body))

    def reply(self):
        """The next reply. Events that come before it go to `events`."""
        while True:
            frame = self._frame()
            reply = Reply(*struct.unpack_from(">iqi", frame), frame[16:])
            if reply.xid != -1:
                self.zxid = max(self.zxid, reply.zxid)
                return reply
            self.events.append((int.from_bytes(reply.body[:4], "big"), reply.body[12:].decode()))

    def call(self, opcode, body=b""):
        self.send(opcode, body)
        return self.reply()

    def must(self, opcode, body=b""):
        reply = self.call(opcode, body)
        assert reply.error == 0, f"opcode {opcode} gave {reply}"
        return reply.body

    def must_all(self, opcode, bodies):
        for start in range(0, len(bodies), 500):
            batch = bodies[start : start + 500]
            self.socket.sendall(b"".join(request(opcode, body) for body in batch))
            assert [self.reply().error for _ in batch] == [0] * len(batch)

    def create(self, path, data=b"", flags=0):
        self.must(CREATE, creation(path, data, flags))

    def create_all(self, paths, data=b"", flags=0):
        self.must_all(CREATE, [creation(path, data, flags) for path in paths])

    def set(self, path, data):
        self.must(SET, sized(path) + sized(data) + ints(-1))

    def delete(self, path):
        self.must(DELETE, sized(path) + ints(-1))

    def get(self, path, watch=False):
        return self.must(GET, sized(path) + bytes([watch]))[4:-STAT_BYTES]

    def exists(self, path, watch=False):
        error = self.call(EXISTS, sized(path) + bytes([watch])).error
        assert error in (0, NO_NODE)
        return error == 0

    def children(self, path, watch=False):
        body, names, offset = self.must(CHILDREN, sized(path) + bytes([watch])), [], 4
        while offset < len(body):
            start = offset + 4
            offset = start + int.from_bytes(body[offset:start], "big")
            names.append(body[start:offset].decode())
        return names

    def add_watch(self, path, recursive=False):
        self.must(ADD_WATCH, sized(path) + ints(recursive))

    def sync(self):
        self.must(SYNC, sized("/"))

    def take_events(self):
        """The events for all that has been committed so far."""
        self.sync()
        events, self.events = self.events, []
        return events

"""A client that only writes one znode, and reconnects with none of a stock client's back-off."""

from __future__ import annotations

import os
import socket
import struct

from .ensemble import HOST, EnsembleError, Member

PATH = b"/written"
VALUE_SIZE = 100

_CREATE, _SET_DATA = 1, 5
_ALL_PERMISSIONS, _PERSISTENT, _ANY_VERSION = 31, 0, -1
_SESSION_TIMEOUT_MS = 40_000
_PATIENCE_SECONDS = _SESSION_TIMEOUT_MS / 1000
_NO_SESSION = (0, bytes(16))


class WriteError(EnsembleError):
    """The server answered a write with an error."""


def _int(value: int) -> bytes:
    return struct.pack(">i", value)


def _sized(value: bytes) -> bytes:
    return _int(len(value)) + value


class Writer:
    """One session on one server. It creates `PATH`, so an ensemble can have only one."""

    def __init__(self, member: Member, patience: float = _PATIENCE_SECONDS) -> None:
        self._session = _NO_SESSION
        self._xid = 0
        self._zxid = 0
        self._socket = socket.socket()
        self.connect(member, patience)
        acl = _int(1) + _int(_ALL_PERMISSIONS) + _sized(b"world") + _sized(b"anyone")
        self._call(_CREATE, _sized(PATH) + _sized(b"") + acl + _int(_PERSISTENT))

    def connect(self, member: Member, patience: float = _PATIENCE_SECONDS) -> None:
        """Moves the session to `member`. Raises OSError if that server will not have it yet."""
        self.close()
        self._socket = socket.create_connection((HOST, member.port), patience)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        session, password = self._session
        request = struct.pack(">iqiq", 0, self._zxid, _SESSION_TIMEOUT_MS, session)
        reply = self._exchange(request + _sized(password))
        self._socket.settimeout(_PATIENCE_SECONDS)
        timeout, session, password = struct.unpack_from(">4xiq4x16s", reply)
        if timeout <= 0:
            raise EnsembleError("the writer's session expired")
        self._session = (session, password)

    def write(self) -> int:
        """Sets the znode and returns the zxid. Raises OSError if the connection is lost."""
        value = os.urandom(VALUE_SIZE)
        return self._call(_SET_DATA, _sized(PATH) + _sized(value) + _int(_ANY_VERSION))

    def close(self) -> None:
        self._socket.close()

    def _call(self, opcode: int, body: bytes) -> int:
        self._xid += 1
        reply = self._exchange(_int(self._xid) + _int(opcode) + body)
        xid, zxid, error = struct.unpack_from(">iqi", reply)
        if xid != self._xid:
            raise EnsembleError(f"a reply has xid {xid} where {self._xid} was due")
        if error:
            raise WriteError(f"a write failed with error {error}")
        self._zxid = int(zxid)
        return self._zxid

    def _exchange(self, request: bytes) -> bytes:
        self._socket.sendall(_sized(request))
        return self._receive(int.from_bytes(self._receive(4), "big"))

    def _receive(self, size: int) -> bytes:
        received = b""
        while len(received) < size:
            piece = self._socket.recv(size - len(received))
            if not piece:
                raise ConnectionError("the server closed the connection")
            received += piece
        return received

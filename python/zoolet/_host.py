"""What ties Zoolet to the interpreter: the callback thread, the log, exit and fork."""

from __future__ import annotations

import inspect
import logging
import os
import threading
import weakref
from collections.abc import Mapping

from zoolet import _native

# How long exit or collection waits for a callback that is stuck, in seconds.
_ABANDON_AFTER = 3.0

_logger = logging.getLogger("zoolet")
os.register_at_fork(after_in_child=_native.note_fork)
# The first finalizer registers the exit hook of them all. Hooks run last first, so those that the
# program registers after importing this will find its sessions still open.
weakref.finalize(_logger, lambda: None).detach()


class Keeper:
    """Serves a server, an ensemble or a remote session, and closes it once nothing refers to it."""

    def __init__(self) -> None:
        self.host = _native.Host(_logger.isEnabledFor(logging.DEBUG))
        # This also runs at exit, before the interpreter starts to take itself apart.
        self.close = weakref.finalize(self, self.host.close, _ABANDON_AFTER)
        threading.Thread(target=self.host.dispatch, name="zoolet-callbacks", daemon=True).start()

    def __enter__(self) -> Keeper:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()


def log(level: int, message: str) -> None:
    _logger.log(level, "%s", message)


def report(error: BaseException, event: object) -> None:
    # Not the event itself, whose data may be a secret.
    subject = event.path if isinstance(event, _native.Event) else event
    _logger.error("the callback for %r raised", subject, exc_info=error)


def check_blocking_callback(callback: object) -> None:
    if inspect.iscoroutinefunction(callback):
        raise TypeError("an async def callback needs an AsyncSession or AsyncServer to run it")


def as_pairs(settings: Mapping[str, object] | None) -> list[tuple[str, str]]:
    """Keys and values as zoo.cfg would have them."""
    if settings is not None and not isinstance(settings, Mapping):
        raise TypeError(f"settings must be a mapping, not {type(settings).__name__}")
    return [(str(key), _as_text(value)) for key, value in (settings or {}).items()]


def _as_text(value: object) -> str:
    return os.fsdecode(value) if isinstance(value, bytes | os.PathLike) else str(value)

"""The awaitables of asyncio calls. It is imported on first use, since asyncio is slow to import."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable, Coroutine, Generator
from typing import Any, NoReturn, TypeVar

from zoolet._host import report

T = TypeVar("T")

# A loop refers to its tasks only weakly.
_running_callbacks: set[asyncio.Future[object]] = set()


class Call(asyncio.Future[T], Coroutine[Any, Any, T]):
    """An operation that is under way, or done.

    It starts when it is made, so calls take effect in that order and many can be in flight. It is
    a future, which gather() needs no task for, and also a coroutine, which create_task() accepts.
    Cancelling it withdraws from a lock's queue, but a write may still happen.
    """

    __module__ = "zoolet"
    __slots__ = ("_submission",)
    _submission: Any

    def cancel(self, msg: object = None) -> bool:
        """Stops waiting, and stops the steps that are left."""
        if not self.done() and hasattr(self, "_submission"):
            self._submission.cancel()
        return super().cancel(msg)

    def send(self, _value: None, /) -> Call[T]:
        """For a task that runs this as its coroutine."""
        if self.done():
            raise StopIteration(self.result())
        self._asyncio_future_blocking = True
        return self

    def throw(self, error: Any, _value: object = None, _traceback: object = None, /) -> NoReturn:
        """For a task that runs this as its coroutine."""
        self.close()
        raise error

    def close(self) -> None:
        """For a task that runs this as its coroutine."""
        if not self.cancel() and not self.cancelled() and self.exception() is None:
            self._undo(self.result())

    def _undo(self, result: T) -> None:
        """Disposes of a result that came just as the task that wanted it was cancelled."""

    def _fail(self, error: BaseException) -> None:
        if isinstance(error, StopIteration):
            cause, error = error, RuntimeError("the call raised StopIteration")
            error.__cause__ = cause
        self.set_exception(error)


class _Undoable(Call[T]):
    __slots__ = ()

    def __await__(self) -> Generator[Any, None, T]:
        try:
            return (yield from super().__await__())
        except asyncio.CancelledError:
            self.close()
            raise


class Opening(_Undoable[T]):
    """A Call whose result is a context manager. `async with` awaits it and enters that."""

    __module__ = "zoolet"
    __slots__ = ()

    async def __aenter__(self) -> T:
        # Entering any of them only gives it back.
        return await self

    async def __aexit__(self, *exception: Any) -> None:
        await _exit(self.result(), *exception)

    def _undo(self, result: T) -> None:
        if result is not None:
            _exit(result, None, None, None)


def _exit(manager: Any, *exception: Any) -> Call[None]:
    leaving: Call[None] = manager.__aexit__(*exception)
    return leaving


class Receipt(_Undoable[T]):
    """The next item of a stream."""

    __slots__ = ("_stream",)
    _stream: Any

    def _undo(self, result: T) -> None:
        self._stream._take_back(result)


def in_thread(work: Callable[[], T]) -> Call[T]:
    """Runs work that blocks. It finishes even if the call is cancelled."""
    running = asyncio.get_running_loop().run_in_executor(None, work)
    call: Call[T] = Call()

    def finish(done: asyncio.Future[T]) -> None:
        error = done.exception()
        if call.done():
            return
        if error:
            call.set_exception(error)
        else:
            call.set_result(done.result())

    running.add_done_callback(finish)
    return call


def follow_up(result: object, event: object) -> None:
    """Runs what a callback has returned, if it is an `async def`."""
    if not inspect.iscoroutine(result):
        return

    def finish(task: asyncio.Future[object]) -> None:
        _running_callbacks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            report(error, event)

    task = asyncio.ensure_future(result)
    _running_callbacks.add(task)
    task.add_done_callback(finish)

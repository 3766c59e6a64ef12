"""The awaitables of asyncio calls. It is imported on first use, since asyncio is slow to import."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
from collections.abc import Callable, Coroutine, Generator
from typing import Any, NoReturn, TypeVar

from zoolet._host import report

T = TypeVar("T")

# A loop refers to its tasks only weakly.
_running_callbacks: set[asyncio.Future[object]] = set()


class Call(asyncio.Future[T], Coroutine[Any, Any, T]):
    """An operation that is under way, or done.

    A single read or write starts when it is made, so many can be in flight, in order. A Call is a
    future, which gather() needs no task for, and also a coroutine, which create_task() accepts.
    Cancelling it withdraws from a lock's queue, but a write may still happen.
    """

    __module__ = "zoolet"
    __slots__ = ("_is_closed", "_submission")
    _is_closed: bool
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
        if hasattr(self, "_is_closed"):
            return
        self._is_closed = True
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
        if (manager := await self) is None:
            raise TypeError("acquire(blocking=False) gave None, so the block was not entered")
        return manager

    async def __aexit__(self, *exception: Any) -> None:
        await _exit(self.result(), *exception)

    def _undo(self, result: T) -> None:
        if result is not None:
            _exit(result, None, None, None)


def _exit(manager: Any, *exception: Any) -> Call[None]:
    leaving: Call[None] = manager.__aexit__(*exception)
    return leaving


class Receipt(_Undoable[T]):
    """The next item of a stream, or a lock for an `async with` block."""

    __slots__ = ("_giver",)
    _giver: Any

    def _undo(self, result: T) -> None:
        self._giver._take_back(result)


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


def for_loop(callback: Callable[[T], object]) -> Callable[[T], None]:
    """Has a callback see the context variables of now, and become a task if it is `async def`."""
    context = contextvars.copy_context()

    def hear(event: T) -> None:
        result = context.run(callback, event)
        if result is not None and inspect.iscoroutine(result):
            context.run(_start, result, event)

    return hear


def _start(result: Coroutine[Any, Any, object], event: object) -> None:
    def finish(task: asyncio.Future[object]) -> None:
        _running_callbacks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            report(error, event)

    task = asyncio.ensure_future(result)
    _running_callbacks.add(task)
    task.add_done_callback(finish)

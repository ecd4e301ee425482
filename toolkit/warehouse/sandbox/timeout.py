"""Work on a thread of its own, so that the calling one stays free to stop it.

Inside DuckDB an interrupt would come late, or be taken for an error of the SQL. The waits here are
on bare locks: an interrupt can leave `Thread.join` and a future's own waits in a wrong state.
"""

import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from threading import Lock, Thread, current_thread
from typing import TypeVar

T = TypeVar("T")

_PULSE = 0.1  # seconds


Tasks = SimpleQueue[Callable[[], None] | None]


class Worker:
    """It keeps one thread, as DuckDB is slow on a new one. That ends with `close`, or with it."""

    def __init__(self) -> None:
        self._tasks = Tasks()
        self._thread: Thread | None = None
        self.close = weakref.finalize(self, self._tasks.put, None)

    def supervise(self, work: Callable[[], T], seconds: float, stop: Callable[[], None]) -> T:
        """After `seconds`, or on an interrupt, `stop` is called repeatedly until the work ends."""
        if current_thread() is self._thread:  # the outer work is supervised
            return work()
        outcome = Future[T]()
        unfinished = Lock()
        busy = Lock()
        deadline = time.monotonic() + seconds

        def run() -> None:
            if busy.acquire(blocking=False):  # or else the interrupt came first
                try:
                    outcome.set_result(work())
                except BaseException as error:
                    outcome.set_exception(error)
                busy.release()
                unfinished.release()

        unfinished.acquire()
        try:
            self._submit(run)
            while not unfinished.acquire(timeout=_PULSE):
                if time.monotonic() > deadline:
                    stop()
        finally:
            while not busy.acquire(timeout=_PULSE):
                stop()
        return outcome.result()

    def _submit(self, task: Callable[[], None]) -> None:
        if not self.close.alive:  # the task will meet a closed connection, and say so
            task()
            return
        if self._thread is None or not self._thread.is_alive():  # a fork has no threads
            self._thread = Thread(
                target=_serve, args=(self._tasks,), name="toolkit-sql", daemon=True
            )
            self._thread.start()
        self._tasks.put(task)


def _serve(tasks: Tasks) -> None:
    while task := tasks.get():
        task()
        del task  # or it would keep the worker alive

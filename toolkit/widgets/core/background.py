"""Long work for a panel: done on another thread, with progress and a Stop button."""

import asyncio
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from functools import partial
from typing import Any, Generic, TypeVar

from toolkit.cache.collector import collector_slowed
from toolkit.engine import Progress
from toolkit.widgets.core.controls import button
from toolkit.widgets.core.panel import Panel
from toolkit.widgets.core.view import Child, h

T = TypeVar("T")

_PAUSE = 0.2
"""Seconds between redraws of the progress bar."""
_HEAD_START = 0.02
"""Seconds in which the kernel sends what an action has drawn, before a task takes turns with it."""
_SWITCH_INTERVAL = 0.0002
"""Seconds for which a task may keep Python's lock when the kernel wants it. The kernel gives the
lock up at each look at a file, and Python's usual 5 ms would add seconds to a click on a warehouse.
"""
_USUAL_SWITCH_INTERVAL = sys.getswitchinterval()

_working: set[threading.Thread] = set()
_working_lock = threading.Lock()


@contextmanager
def _giving_way() -> Iterator[None]:
    with _working_lock:
        _working.add(threading.current_thread())
        sys.setswitchinterval(_SWITCH_INTERVAL)
    try:
        yield
    finally:
        with _working_lock:
            _working.remove(threading.current_thread())
            if not _working:
                sys.setswitchinterval(_USUAL_SWITCH_INTERVAL)


class BackgroundTask:
    """A panel makes one in `build`, puts `progress()` in what it renders, and starts tasks:

        task = partial(risk, self.session.workspace, day)
        self.work.start("Simulating", lambda progress: task(progress=progress), self._finished)

    A task must not touch the session or any widget. Its result goes to `then` on the thread that
    started it, and its error to the top of the panel. Where no event loop runs, as in a script, the
    task is done before `start` returns.
    """

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._stop: threading.Event | None = None
        self._title = ""
        self._count = (0, 0)
        self._stopped = False
        panel.closing.callback(self.stop)

    @property
    def running(self) -> bool:
        return self._stop is not None

    def start(
        self, title: str, task: Callable[[Progress], T], then: Callable[[T], object]
    ) -> object:
        """An earlier task that still runs is stopped.

        Return what this gives from the handler that calls it.
        """
        self.stop()
        self._title = title
        self._count = (0, 0)
        self._stopped = False
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            return then(task(lambda done, total: None))
        self._stop = stop = threading.Event()
        work = partial(self._perform, loop, stop, task, then)
        thread = threading.Thread(target=work, name=title, daemon=True)
        loop.call_later(0, loop.call_later, _HEAD_START, thread.start)
        return None

    def stop(self) -> None:
        """The panel is free at once.

        The task ends when it next reports progress, and its result is dropped.
        """
        if self._stop:
            self._stop.set()
            self._stop = None
            self._stopped = True

    def progress(self) -> Child:
        if not self.running:
            return self._stopped and h(".tk-muted", "Stopped.", role="status", key="work")
        done, total = self._count
        return h(
            ".tk-row.tk-work",
            h("span", f"{self._title}…"),
            h(
                "progress",
                aria_label=self._title,
                **({"value": done, "max": total} if total else {}),
                key=bool(total),
            ),
            h("span.tk-muted", bool(total) and f"{done:,} of {total:,}"),
            button("Stop", self.stop),
            key="work",
        )

    def _perform(
        self,
        loop: asyncio.AbstractEventLoop,
        stop: threading.Event,
        task: Callable[[Progress], T],
        then: Callable[[T], object],
    ) -> None:
        told = 0.0
        outcome = Future[T]()

        def report(done: int, total: int) -> None:
            nonlocal told
            if stop.is_set():
                raise CancelledError
            if time.monotonic() - told > _PAUSE:
                told = time.monotonic()
                loop.call_soon_threadsafe(self._advance, stop, done, total)

        if stop.is_set():
            return
        try:
            with _giving_way(), collector_slowed():
                outcome.set_result(task(report))
        except Exception as error:
            outcome.set_exception(error)
        if not stop.is_set():
            loop.call_soon_threadsafe(self._finish, stop, outcome, then)

    def _advance(self, stop: threading.Event, done: int, total: int) -> None:
        if stop is self._stop:
            self._count = done, total
            self._panel.redraw()

    def _finish(
        self, stop: threading.Event, outcome: Future[Any], then: Callable[[Any], object]
    ) -> None:
        if stop is self._stop:
            self._stop = None
            self._panel.attempt(lambda: then(outcome.result()))


class BackgroundValue(Generic[T]):
    """Something that a panel shows, worked out on another thread whenever its inputs change."""

    def __init__(self, panel: Panel, title: str) -> None:
        self._task = BackgroundTask(panel)
        self._title = title
        self._started: tuple[object, ...] | None = None
        self._known: tuple[tuple[object, ...], T] | None = None

    def get(self, inputs: tuple[object, ...], work: Callable[[Progress], T]) -> T | None:
        """Call it in `render`. It gives None for now if `work` has yet to run for these inputs.

        One task runs at a time, so typing starts no pile of them.
        """
        if inputs != self._started and not self._task.running:
            self._started = inputs
            self._task.start(self._title, work, partial(self._keep, inputs))
        return self._known[1] if self._known and self._known[0] == inputs else None

    def _keep(self, inputs: tuple[object, ...], value: T) -> None:
        self._known = (inputs, value)

    def progress(self) -> Child:
        again = button("Start again", partial(setattr, self, "_started", None), "link")
        return h(".tk-row", self._task.progress(), not self._task.running and again)

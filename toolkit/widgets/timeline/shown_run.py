"""The run that a timeline shows, and how it keeps up with the session."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from toolkit.api.answers import compare
from toolkit.api.simulation import simulate
from toolkit.display.answers import Comparison
from toolkit.display.charts import timeline_of
from toolkit.display.run import Run
from toolkit.engine import Progress
from toolkit.model import Scenario, ToolkitError
from toolkit.widgets.core.background import BackgroundTask
from toolkit.widgets.core.controls import button
from toolkit.widgets.core.panel import Panel
from toolkit.widgets.core.session import Session, Simulation
from toolkit.widgets.core.view import Child, h

MANY_JOBS = 500
MANY_INSTANCES = 30_000
"""Beyond either, an edit would hold up the kernel long enough to notice."""

FEW_INSTANCES = 1500
"""Up to here, the simulations that go with a night are too quick to need another thread."""

_WEEK = 7


class ShownRun:
    """A run, with its alarms and its difference. If those take long, it is drawn before them."""

    def __init__(self, run: Run, *, live: bool) -> None:
        self.run = run
        self.live = live
        self.timeline = timeline_of(run)
        self.day = run.record.request.data_timestamp
        self.large = len(self.timeline.ids) > MANY_INSTANCES
        self.difference: Comparison | None = None
        """From the same night without the scenario."""
        self.small = len(self.timeline.ids) <= FEW_INSTANCES
        self.complete = False
        compares = live and run.record.request.scenario != Scenario()
        if not self.large and (self.small or not compares):
            self.finish(self.remainder(_quiet))

    def remainder(self, progress: Progress) -> Comparison | None:
        """Work out the alarms, which the run keeps, and the difference.

        It may be called on any thread.
        """
        request = self.run.record.request
        self.run.record.table("alarms")
        _ = self.timeline.delays
        if not self.live or request.scenario == Scenario():
            return None
        usual = simulate(
            self.run.workspace, request.data_timestamp, seed=request.seed, progress=progress
        )
        return compare(usual, self.run)

    def finish(self, difference: Comparison | None) -> None:
        self.difference = difference
        self.complete = True

    @cached_property
    def sentences(self) -> list[str]:
        return self.run.summary().sentences

    @cached_property
    def week(self) -> Run:
        return self.simulate_week(_quiet)

    def simulate_week(self, progress: Progress) -> Run:
        """It may be called on any thread."""
        request = self.run.record.request
        return simulate(
            self.run.workspace, self.day, _WEEK, request.scenario, request.seed, progress=progress
        )


class RunUpdater:
    """What is large is simulated, and completed, on another thread, where it can be stopped."""

    def __init__(self, panel: Panel) -> None:
        self.night: ShownRun | None = None
        self._session = panel.session
        self._work = BackgroundTask(panel)
        self._begun: object = None
        """What was last started, so that it is not started again at each redraw.

        None while nothing is lacking.
        """

    def follow(self) -> bool:
        """Whether `night` is now the session's run. It raises that run's error."""
        session = self._session
        if not self._current() and (
            len(session.run_workspace.jobs) > MANY_JOBS
            or (self.night and self.night.large)
            or not session.simulate_if_quick()
        ):
            source, title = (
                (session.run, "Preparing")
                if session.simulated
                else (session.simulation, "Simulating")
            )
            self._begin(
                source,
                title,
                partial(_prepared, source, not session.pinned),
                partial(self._take, source),
            )
        elif not self._current():
            self._end()
            self.night = ShownRun(session.run, live=not session.pinned)
        elif self._begun is not self.night:
            self._end()
        return self._current()

    def _current(self) -> bool:
        return self._session.simulated and self._session.run is (self.night and self.night.run)

    def _take(self, source: Run | Simulation, night: ShownRun | ToolkitError) -> None:
        self._begun = None
        self.night = night if isinstance(night, ShownRun) else self.night
        if not isinstance(source, Run) and not self._session.pinned:
            self._session.take_run(source, night.run if isinstance(night, ShownRun) else night)

    def complete(self) -> None:
        """Call it once the bars are drawn, since it takes turns with whatever else Python does."""
        if self.night and not self.night.complete:
            self._begin(
                self.night, "Working out the alarms", self.night.remainder, self.night.finish
            )

    def forget(self) -> None:
        self._end()
        self.night = None

    def progress(self) -> Child:
        lacking = self._begun is not None and not (
            self.night and self._begun is self.night and self.night.complete
        )
        again = not self._work.running and button("Start again", self._end, "link")
        return lacking and h(".tk-strip.tk-row", self._work.progress(), again, key="progress")

    def _begin(
        self,
        what: object,
        title: str,
        task: Callable[[Progress], Any],
        then: Callable[[Any], object],
    ) -> None:
        if what is not self._begun:
            self._begun = what
            self._work.start(title, task, then)

    def _end(self) -> None:
        self._work.stop()
        self._begun = None


def forget_if_deleted(session: Session, run: Run | None) -> bool:
    """Take its number from a run that the store no longer has. Whether it was so."""
    if run is None or run.run_id is None:
        return False
    store = session.store
    if store.path.exists() and run.run_id in set(store.runs()["run_id"]):
        return False
    run.run_id = None
    return True


def _prepared(source: Run | Simulation, live: bool, progress: Progress) -> ShownRun | ToolkitError:
    try:
        run = source if isinstance(source, Run) else source(progress=progress)
    except ToolkitError as error:
        return error
    run.record.prepare("instances", "attempts", "waits")
    night = ShownRun(run, live=live)
    _ = night.timeline.marks, night.timeline.waits  # or the first drawing would hold up the kernel
    return night


def _quiet(done: int, total: int) -> None:
    """A progress bar would land in some other cell."""

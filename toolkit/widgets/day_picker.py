"""The data timestamp, what is run on it, and the buttons that run it."""

import datetime as dt
from functools import partial

import ipywidgets

from toolkit.display.run import Run
from toolkit.model import ToolkitError
from toolkit.platforms.scheduling.preview import edge_case_dates
from toolkit.widgets.core.background import BackgroundTask
from toolkit.widgets.core.controls import (
    button,
    error_remark,
    icon_button,
    remark,
    select,
    text_box,
    toggles,
)
from toolkit.widgets.core.edits import python_call
from toolkit.widgets.core.panel import Panel
from toolkit.widgets.core.view import Child, Element, h

_ENVIRONMENTS = {"draft": "Draft", "development": "Development", "production": "Production"}


class DayPicker(Panel):
    """Picks the data timestamp, and starts a simulation or a smoke test of it.

    Args:
        source: A session, a workspace or a path.

    >>> from toolkit.widgets import DayPicker, Session
    >>> DayPicker(Session(tk.example("tutorial"), "2024-01-01")).session.run_day
    datetime.date(2024, 1, 2)
    """

    topics = ("workspace", "day", "run", "store")

    def build(self) -> list[ipywidgets.Widget]:
        self._rejection: ToolkitError | None = None
        self._stored: Run | None = None
        self._store_stamp: object = None
        """Of the store just after that run. Once it is another, the run may have been deleted."""
        self.work = BackgroundTask(self)
        return []

    def render(self) -> Child:
        session = self.session
        edge_cases = edge_case_dates(session.workspace.zone, session.data_timestamp)
        chosen = [name for name, day in edge_cases.items() if day == session.data_timestamp]
        run_day = f"{session.run_day:%a} {session.run_day.day} {session.run_day:%b}"
        return h(
            ".tk-row.tk-day",
            h("span.tk-muted", "Data timestamp"),
            self._picker(),
            h("span", h("span.tk-muted", "runs "), run_day, aria_label="Run day", role="status"),
            toggles(
                "Edge-case dates",
                {name: name for name in edge_cases},
                chosen,
                lambda name: self._pick(edge_cases[name]),
            ),
            self._buttons(),
            h(
                ".tk-remarks",
                error_remark(self._rejection),
                self.work.running and self.work.progress(),
                self._environment_remark(),
                self._stored_remark(),
            ),
        )

    def _picker(self) -> Element:
        day = str(self.session.data_timestamp)
        calendar = {"type": "date", "aria_label": "Calendar", "tabindex": -1}
        return h(
            ".tk-row.tk-tight",
            icon_button("previous", "Day before", partial(self._step, -1), data_repeat=True),
            text_box("Data timestamp", day, self._pick, data_size="date", title="YYYY-MM-DD"),
            h("input.tk-calendar", value=day, on_change=self._pick, **calendar),
            icon_button("next", "Day after", partial(self._step, 1), data_repeat=True),
        )

    def _buttons(self) -> Element:
        session = self.session
        no_jobs = not session.run_workspace.jobs
        environment = select(
            "What is run",
            session.environment,
            _ENVIRONMENTS,
            session.set_environment,
            title="What the timeline, tests, analysis and exports use",
            data_released=session.environment != "draft",
        )
        storing = {"disabled": no_jobs or self.work.running, "title": "Simulate and store the day"}
        return h(
            ".tk-row.tk-end",
            session.path is not None and bool(session.store_stamp) and environment,
            button("Smoke test", partial(session.show, "smoke", "start"), disabled=no_jobs),
            button("Simulate", self._simulate, "primary", **storing),
        )

    def _environment_remark(self) -> Child:
        environment = self.session.environment
        words = f"Runs, tests and exports use {environment}. The forms still edit the draft."
        return environment != "draft" and remark("warning", words)

    def _stored_remark(self) -> Child:
        session = self.session
        run = self._stored
        if run is None or run.run_id is None or self._store_stamp != session.store_stamp:
            return None
        if not session.shows(run):
            return None
        return remark("success", f"Stored as run {run.run_id} in {session.store.path.name}.")

    def _pick(self, day: str | dt.date) -> None:
        self._rejection = self.session.set_data_timestamp(day)

    def _step(self, days: int) -> None:
        self._pick(self.session.data_timestamp + dt.timedelta(days=days))

    def _simulate(self) -> object:
        session = self.session
        session.workspace_to_run()
        log = session.log_later()
        stored = session.storing()
        simulation = session.simulation
        folder = session.folder
        keys = {**session.run_keys, "store": folder}
        call = python_call("simulate", (session.data_timestamp,), keys, session.run_source)

        def finished(run: Run) -> None:
            log(f"run = {call}")
            stored(run)
            session.take_run(simulation, run)
            self._stored = run
            self._store_stamp = session.store_stamp

        session.show("jobs")
        return self.work.start(
            "Simulating", lambda progress: simulation(store=folder, progress=progress), finished
        )

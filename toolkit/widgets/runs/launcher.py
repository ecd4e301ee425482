"""What the smoke test and backfill panels share: a form, a background run, and its report."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, NamedTuple

import ipywidgets

from toolkit.api.store import keep
from toolkit.display.run import Run
from toolkit.engine import Progress
from toolkit.model import Scenario, ToolkitError
from toolkit.text.formatting import counted
from toolkit.widgets.core.background import BackgroundTask
from toolkit.widgets.core.controls import button, checkbox, chip, field, note, picker, text_box
from toolkit.widgets.core.edits import python_call
from toolkit.widgets.core.panel import Panel
from toolkit.widgets.core.shortcuts import no_jobs
from toolkit.widgets.core.topics import Topic
from toolkit.widgets.core.view import Child, Element, h
from toolkit.widgets.timeline.sharing import Sharing
from toolkit.widgets.timeline.shown_run import forget_if_deleted

_MAX_CHIPS = 12


class _Launched(NamedTuple):
    run: Run
    report: str
    unstored: ToolkitError | None


class Launcher(Panel):
    """The jobs follow the session's selected one until some are chosen here."""

    topics: ClassVar[tuple[Topic, ...]] = ("workspace", "selection", "day", "file", "run")
    title: ClassVar[str]
    about: ClassVar[str]

    def build(self) -> list[ipywidgets.Widget]:
        self.run: Run | None = None
        """The last one that was started here."""
        self.entries: dict[str, Any] = {}
        """What was typed or ticked, by the name of the argument that it is for."""
        self.chosen: list[str] | None = None
        self.work = BackgroundTask(self)
        self._sharing = Sharing(self)
        self._unstored: ToolkitError | None = None
        self.report = ipywidgets.HTML(_dom_classes=["tk-report"])
        self.listen(self._store_changed, "store")
        return [self.report]

    def fields(self) -> Child:
        """The rows of the form, below the jobs."""
        raise NotImplementedError

    def start(self) -> object:
        """What the form's button does."""
        raise NotImplementedError

    def eligible(self) -> list[str]:
        """The jobs that are on offer."""
        return list(self.session.run_workspace.jobs)

    def remarks(self, run: Run) -> Child:
        """What stands between the form and the report."""
        stale = run.workspace != self.session.run_workspace
        return stale and note("warning", "The workspace has changed since this run.")

    @property
    def jobs(self) -> list[str]:
        names = [self.session.job or ""] if self.chosen is None else self.chosen
        return [name for name in names if name in self.session.run_workspace.jobs]

    def render(self) -> Child:
        if not self.session.run_workspace.jobs:
            return no_jobs(self.session, self.about)
        label = f"Run {self.title.lower()}"
        if self.session.environment != "draft":
            label += f" of {self.session.environment}"
        start = button(label, self.start, "primary", disabled=self.work.running or not self.jobs)
        form = [self._jobs_field(), self.fields(), field("", [start, self.work.progress()])]
        return h(
            ".tk-launcher",
            h(".tk-muted", self.about),
            h("div", form, key="form"),
            self.session.scenario != Scenario()
            and note("hint", "The timeline's what-ifs play no part in this."),
            self.run is not None and not self.work.running and self._outcome(self.run),
            role="region",
            aria_label=self.title,
        )

    def _jobs_field(self) -> Element:
        jobs = self.jobs
        known = self.eligible()
        chosen = set(jobs)
        others = [name for name in known if name not in chosen]
        controls: list[Child] = []
        if not others and len(jobs) == len(known) > _MAX_CHIPS:
            controls.append(h("span", f"All {len(jobs):,}"))
        else:
            for name in jobs[:_MAX_CHIPS]:
                controls.append(
                    chip(name, f"Leave out {name}", partial(self._leave_out, name), key=name)
                )
            if len(jobs) > _MAX_CHIPS:
                controls.append(
                    h("span.tk-muted", f"and {counted(len(jobs) - _MAX_CHIPS, 'other')}")
                )
        if others:
            controls.append(
                picker("Add a job to the run", others, self._add, placeholder="Add a job")
            )
            controls.append(button("All jobs", partial(self._choose, known), "link"))
        if len(jobs) > 1:
            controls.append(button("None", partial(self._choose, []), "link"))
        return field("Jobs", controls, role="group", aria_label="Jobs to run")

    def _choose(self, names: list[str]) -> None:
        self.chosen = names

    def _add(self, name: str) -> None:
        if name := name.strip():
            self.session.run_workspace.job(name)
            self.chosen = list(dict.fromkeys([*self.jobs, name]))

    def _leave_out(self, name: str) -> None:
        self.chosen = [other for other in self.jobs if other != name]

    def box(self, key: str, label: str, unset: str, size: str = "narrow") -> Element:
        """A text box for an argument. `unset` says what leaving it empty means."""

        def enter(text: str) -> None:
            self.entries[key] = text.strip()

        return text_box(label, self.entries.get(key, ""), enter, placeholder=unset, data_size=size)

    def tick(self, key: str, label: str) -> Element:
        return checkbox(label, self.entries.get(key, False), partial(self.entries.__setitem__, key))

    def window_field(self) -> Element:
        boxes = [
            self.box("start", "Window start", "00:00"),
            h("span.tk-muted", "to"),
            self.box("end", "Window end", "23:59"),
        ]
        return field("Window", boxes, "Narrows minute and hour jobs.")

    def filled(self) -> dict[str, Any]:
        """The entries that are not empty."""
        return {key: value for key, value in self.entries.items() if value}

    def launch(
        self,
        call: Callable[..., Run],
        args: tuple[Any, ...],
        keys: dict[str, Any],
        *,
        pin: bool = False,
    ) -> object:
        """Store the run of `call(workspace, *args, **keys)`. With `pin`, the session shows it."""
        session = self.session
        workspace = session.workspace_to_run()
        folder = session.folder
        line = python_call(call.__name__, args, {**keys, "store": folder}, session.run_source)
        log = session.log_later()
        stored = session.storing()

        def task(progress: Progress) -> _Launched:
            run = call(workspace, *args, **keys, progress=progress)
            report = run._repr_html_()
            progress(1, 1)  # what was stopped is not stored
            try:
                return _Launched(keep(run, folder), report, None)
            except ToolkitError as error:
                return _Launched(run, report, error)

        def finished(launched: _Launched) -> None:
            self.run = launched.run
            self.report.value = launched.report
            self._unstored = launched.unstored
            log(f"run = {line}")
            stored(launched.run)
            if pin and workspace is session.run_workspace:
                session.show_run(launched.run)

        self.run = None
        self.report.value = ""
        return self.work.start("Running", task, finished)

    def _store_changed(self) -> None:
        if forget_if_deleted(self.session, self.run):
            self.redraw()

    def _outcome(self, run: Run) -> Child:
        stored = run.run_id is not None and h("span.tk-muted.tk-end", f"Stored as run {run.run_id}")
        show = button("Show on the timeline", partial(self._show, run))
        unstored = self._unstored
        return h(
            ".tk-stack.tk-after",
            h(".tk-row", show, self._sharing.controls(run), stored),
            unstored is not None and note("warning", f"The run was not stored: {unstored}"),
            self.remarks(run),
        )

    def _show(self, run: Run) -> None:
        self.session.show_run(run)
        self.session.show("jobs")

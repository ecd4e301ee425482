"""The preview of a commit or a deployment: its jobs, to tick, and what changes in them."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from toolkit.display.releases import Release
from toolkit.editing.diff import Change
from toolkit.model import ToolkitError
from toolkit.model.errors import describe_path
from toolkit.text.formatting import counted
from toolkit.widgets.core.controls import button, capital, note, sentence
from toolkit.widgets.core.diffs import change_sides
from toolkit.widgets.core.session import Session
from toolkit.widgets.core.shortcuts import job_link
from toolkit.widgets.core.tables import MAX_ROWS, and_more, first_rows, records
from toolkit.widgets.core.view import Child, Element, h
from toolkit.widgets.lifecycle.base import words

_MAX_NOTES = 8
_MAX_JOBS = 3


def content_of(release: Release) -> int:
    """It differs between previews that would do different things, whenever they were made."""
    jobs = release.jobs[["job", "change", "version"]].to_csv()
    return hash((jobs, repr([tuple(change) for change in release.changes]), release.empty))


class ReleasePlan:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._left_out: set[str] = set()
        self._most = MAX_ROWS

    def ticked(self, whole: Release) -> list[str] | None:
        """None if all are."""
        if self._left_out.isdisjoint(whole.jobs["job"]):
            return None
        return [name for name in whole.jobs["job"] if name not in self._left_out]

    def render(self, whole: Release, chosen: Release) -> Child:
        title = f"{counted(len(chosen.jobs), 'job')} for {whole.environment}"
        if self.ticked(whole) is None:
            every = button("Untick all", partial(self._left_out.update, whole.jobs["job"]), "link")
        else:
            every = button("Tick all", self._left_out.clear, "link")
        cut_short = max(len(whole.jobs), len(chosen.changes)) > self._most
        show_more = partial(setattr, self, "_most", self._most + MAX_ROWS)
        return [
            h(".tk-row", h(".tk-heading.tk-grow", title), len(whole.jobs) > 1 and every),
            self._jobs(whole, chosen),
            self._changes(chosen.changes),
            cut_short and button("Show more", show_more, "link"),
            self._remarks(chosen),
        ]

    def _jobs(self, whole: Release, chosen: Release) -> Child:
        deploying = whole.environment == "production"
        taken = {row.job: row for row in records(chosen.jobs)}

        def row(job: Any) -> list[Child]:
            look = {"type": "checkbox", "aria_label": f"Include {job.job}"}
            tick = partial(self._tick, job.job)
            box = h("input", checked=job.job in taken, on_change=tick, **look)
            name = h("label.tk-check", box, job.job)
            cells: list[Child] = [name, h("span.tk-badge", job.change), words(job.version)]
            return [*cells, _first_instance(taken.get(job.job))] if deploying else cells

        head = ["Job", "Change", "Version"]
        if deploying:
            head.append("First real instance")
        label = f"Jobs for {whole.environment}"
        return first_rows(label, head, records(whole.jobs), row, self._most)

    def _tick(self, name: str, ticked: bool) -> None:
        if ticked:
            self._left_out.discard(name)
        else:
            self._left_out.add(name)

    def _changes(self, changes: tuple[Change, ...]) -> Child:
        rows = (
            h(".tk-pane", h("span", capital(change.place)), change_sides(change))
            for change in changes[: self._most]
        )
        more = and_more(len(changes) - self._most)
        listing = h(".tk-changes", rows, more, role="group", aria_label="What changes")
        return bool(changes) and [h(".tk-heading", "What changes"), listing]

    def _remarks(self, chosen: Release) -> Child:
        obstacles = _alike(chosen.obstacles)
        remarks = [self._obstacle(*errors) for errors in obstacles[:_MAX_NOTES]]
        remarks += (note("warning", warning) for warning in chosen.warnings[:_MAX_NOTES])
        return [remarks, and_more(len(obstacles) + len(chosen.warnings) - len(remarks))]

    def _obstacle(self, error: ToolkitError, *alike: ToolkitError) -> Element:
        session = self._session
        job = _job_of(error)
        named = alike[: _MAX_JOBS - 1]
        rest = len(alike) - len(named)
        others: list[Child] = [[", ", job_link(session, str(each.path[1]))] for each in named]
        others.append(rest > 0 and f" and {counted(rest, 'other job')}")
        if job is None or (job not in session.workspace.jobs and not alike):
            return note("error", sentence(error, place=True))
        place = describe_path(error.path[2:])
        problem = f": {error.problem}; {error.remedy}"
        defaults = partial(session.show, "workspace", "defaults")
        for_all = bool(alike) and place == "rerun"  # which no script says, so no import has it
        hint: Child = for_all and [". ", button("Set it once in Job defaults", defaults, "link")]
        return note("error", job_link(session, job), others, place and f", {place}", problem, hint)


def _job_of(error: ToolkitError) -> str | None:
    return str(error.path[1]) if error.path[:1] == ("jobs",) and len(error.path) > 1 else None


def _alike(errors: Iterable[ToolkitError]) -> list[list[ToolkitError]]:
    """Errors that say the same of several jobs stand together."""
    groups: dict[object, list[ToolkitError]] = {}
    for error in errors:
        place = error.path[2:] if _job_of(error) else id(error)
        groups.setdefault((place, str(error.problem), error.remedy), []).append(error)
    return list(groups.values())


def _first_instance(job: Any) -> Child:
    if job is None:
        return None
    when = words(job.first_instance) and f"{job.first_instance:%a} {words(job.first_instance)}"
    return [
        h("time", when or "None"),
        bool(job.note) and h(".tk-muted.tk-small", capital(job.note)),
    ]

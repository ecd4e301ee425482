"""The draft and its files: noticing changes on disk, conflicts, saving, and recovering edits."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from weakref import ref

from toolkit.api import workspaces
from toolkit.display.run import Run
from toolkit.editing.diff import Change
from toolkit.editing.merge import Merge, merge
from toolkit.formats.io.disk import STORE_NAME
from toolkit.formats.workspace.checkout import DiskState, checkout_of, file_of, stamp_of, state_of
from toolkit.formats.workspace.reloading import (
    changed_files,
    newer_import,
    rebased,
    reload,
    sample_stamps,
)
from toolkit.model import ToolkitError, Workspace
from toolkit.text.formatting import listed
from toolkit.text.messages import Message
from toolkit.widgets.core.edits import python_call
from toolkit.widgets.draft.editing import EditingSession, same
from toolkit.widgets.draft.recovery import RecoveryFile, UnsavedEdits, identity_of, unsaved_edits

if TYPE_CHECKING:
    from toolkit.api.project import Project
    from toolkit.api.store import Store

NEW_WORKSPACE = {"samples": "generate", "jobs": {}}
BLANK_WORKSPACE = {"platform": "dataworks", **NEW_WORKSPACE}

_FROM_DISK = "Changed on disk"
_MOVED_REMEDY = "if it was moved or deleted, Import its folder again; Save would write it back"
_MOVED_BEFORE_SAVING_REMEDY = (
    "name the job's new script under Code, or delete the job; Save would write it back"
)


@dataclass(eq=False)
class OpenConflict:
    """A merge that waits for the user to choose, for each conflict, whose side stays."""

    merge: Merge
    draft: Workspace
    """The one that it was worked out for."""
    finish: Callable[[Workspace], None]
    choices: dict[int, bool] = field(default_factory=dict)
    """By the conflict's number, whether the side on disk was chosen."""
    serial: int = field(default_factory=count().__next__)
    """It tells a click on this conflict from one on an earlier."""

    def outcome(self) -> Workspace:
        conflicts = self.merge.conflicts
        kept = [conflicts[number] for number, theirs in self.choices.items() if not theirs]
        return self.merge.pick([change for change in self.merge.changes if change not in kept])


class _Reload(NamedTuple):
    """How a session stood before it last took in changes from disk, and its draft afterwards."""

    draft: Workspace
    saved: Workspace | None
    disk_state: DiskState | None
    outcome: Workspace


class FileSession(EditingSession):
    """The part of `Session` that keeps the draft and the files on disk in step."""

    def __init__(self, source: workspaces.Source | None) -> None:
        super().__init__()
        self.saves = 0
        """How often this studio has written the files."""
        self._begin(source)
        self._first_identity = identity_of(self.workspace)
        self._recovery = RecoveryFile(self._first_identity)
        self._offer_unsaved_edits()

    def _begin(self, source: workspaces.Source | None) -> None:
        source = BLANK_WORKSPACE if source is None else source
        workspace = source if isinstance(source, Workspace) else workspaces.load(source)
        self.path = file_of(workspace)
        """The workspace file. None until a new, imported or example workspace is saved."""
        self._opened = workspace = _with_own_checkout(workspace, state_of(workspace))
        self._disk_state = state_of(workspace)
        self._saved: Workspace | None = workspace
        """The draft when it has nothing to save."""
        if isinstance(source, Workspace) and self.path:
            self._saved = _on_disk(self.path, workspace)
        elif not self.path and (isinstance(source, str | Path) or workspace.origin.imported):
            self._saved = None  # an import
        self._last_reload: _Reload | None = None
        self.conflict: OpenConflict | None = None
        self.disk_error: ToolkitError | None = None
        """Why the files cannot be read just now."""
        self.samples_stamp = sample_stamps(workspace)
        """It changes when a sample file does."""
        self.store_stamp = stamp_of(self.folder / STORE_NAME)
        """It changes when anybody writes to the store. None while there is none."""
        self._runs_without_a_home: dict[int, ref[Run]] = {}
        """By their numbers in the working folder's store."""
        self._start_editing(workspace, self._saved, self.path)

    def open(self, source: workspaces.Source) -> ToolkitError | None:
        """Start again on another workspace. Unsaved edits and undo are dropped."""
        try:
            self._begin(source)
        except ToolkitError as error:
            return error
        with self.held():
            self._keep_unsaved_edits()
            self._offer_unsaved_edits()
            self.notify("workspace", "selection", "day", "run", "file", "store")
            self.notify("findings", "python", "announcement")
        return None

    @property
    def unsaved(self) -> bool:
        return self._saved is None or not same(self.workspace, self._saved)

    @property
    def folder(self) -> Path:
        """Where runs and exports go: beside the workspace file, or else the working folder."""
        return self.path.parent if self.path else Path.cwd()

    @property
    def store(self) -> "Store":
        from toolkit.api.store import Store  # DuckDB is imported only when it is needed

        return Store(self.folder)

    @property
    def project(self) -> "Project":
        from toolkit.api.project import Project  # DuckDB is imported only when it is needed

        if self.path is None:
            raise _no_file()
        return Project(self.path, allow=self.workspace.origin.allowed)

    def storing(self) -> Callable[[Run], None]:
        """For work that starts now and stores a run in `folder`: what to call with that run.

        The first save takes it along to the new folder, even if it is made during the work.
        """
        opened = self._opened
        store = self.store
        had_file = self.path is not None

        def stored(run: Run) -> None:
            error = None
            if run.run_id is not None and not had_file and opened is self._opened:
                self._runs_without_a_home[run.run_id] = ref(run)
                error = self.path and self._take_runs_along(store)
            elif store.path != self.store.path:
                run.run_id = None  # here, its number means another run
            if error:
                self.announce(
                    Message("run-not-moved", "The run was not moved: {why}", why=str(error))
                )
            self.store_stamp = stamp_of(self.folder / STORE_NAME)
            self.notify("store")

        return stored

    # Changes on disk

    def check_disk(self) -> None:
        """Take in what has changed on disk. A conflict, or a file that cannot be read, is shown."""
        with self.held():
            if self.conflict and self.conflict.draft is not self.workspace:
                self._set_trouble(None)
            self._check_workspace_files()
            if self._recovery.taken:
                self._keep_unsaved_edits()
            if (stamp := sample_stamps(self.workspace)) != self.samples_stamp:
                self.samples_stamp = stamp
                self.notify("file")
            if (store := stamp_of(self.folder / STORE_NAME)) != self.store_stamp:
                self.store_stamp = store
                self.notify("store")

    def _check_workspace_files(self) -> None:
        if (
            state_of(self.workspace) is not self._disk_state
        ):  # a cell has saved an edit of the draft
            self.workspace = _with_own_checkout(self.workspace, self._disk_state)
        if self.conflict and not changed_files(self.conflict.merge.theirs):
            return
        if not changed_files(self.workspace):
            self._set_trouble(None)
            return
        try:
            merged = reload(self.workspace)
        except ToolkitError as error:
            self._set_trouble(error)
            if self.misses_a_script:
                error.remedy = _MOVED_REMEDY
            elif self.path is None and error.code == "no-such-file" and "script" in error.path:
                error.remedy = _MOVED_BEFORE_SAVING_REMEDY
            return
        self._merge_from_disk(merged, merged.theirs)

    def _merge_from_disk(self, merged: Merge, on_disk: Workspace) -> None:
        self.notify("file", "store")
        if merged.conflicts:
            finish = partial(self._finish_reload, merged, on_disk)
            self._set_trouble(OpenConflict(merged, self.workspace, finish))
            return
        self._set_trouble(None)
        before = (self.workspace, self._saved, self._disk_state)
        self._finish_reload(merged, on_disk, merged.workspace)
        self._last_reload = _Reload(*before, self.workspace)
        self._announce_merged(merged.changes)

    @property
    def misses_a_script(self) -> bool:
        """Whether the workspace file names a script or DDL that the draft holds and is gone."""
        error = self.disk_error
        if error is None or error.code != "no-such-file" or self.path is None:
            return False
        folder = self.folder
        gone = (not (folder / written).exists() for written in self._files_last_read())
        return self.path.is_file() and any(gone)

    def _files_last_read(self) -> Mapping[str, str]:
        return self._disk_state.workspace.origin.files if self._disk_state else {}

    def follow_moves(self, followed: Workspace) -> None:
        """Take in the workspace file as `load_after_moves` gave it. That leaves it to be saved."""
        state = state_of(followed)
        assert state
        assert self._disk_state

        def finish(merged: Workspace, _: object) -> Workspace:
            imported = newer_import(base, draft, followed)
            return rebased(merged, followed).with_origin(imported=imported)

        base = self._disk_state.workspace
        draft = self.workspace
        texts = {
            written: text if written in state.scripts else base.origin.files.get(written, text)
            for written, text in state.workspace.origin.files.items()
        }
        on_disk = state.workspace.with_origin(files=texts)
        with self.held():
            self._merge_from_disk(merge(base, draft, followed, finish), on_disk)

    def take_back_reload(self) -> None:
        """Prepare for an entry that was typed before the last change on disk reached the screen.

        The entry is then an edit of what the user saw, and the next look at the disk merges it.
        """
        last = self._last_reload
        if last and last.outcome is self.workspace:
            self._saved = last.saved
            self._disk_state = last.disk_state
            self._take_in(last.draft, "As it was before that change on disk")

    def _finish_reload(self, merged: Merge, on_disk: Workspace, chosen: Workspace) -> None:
        """Giving up one's own side of a conflict is a step, so that undo brings it back."""
        had_edits = self.unsaved
        if self.path or not had_edits:
            self._mark_saved(on_disk)
        self._take_in(merged.workspace if had_edits else merged.theirs, _FROM_DISK)
        if merged.conflicts:
            self._step_to(chosen, "Taken from disk in a conflict")
        self._keep_unsaved_edits()
        self.notify("file")

    def _mark_saved(self, workspace: Workspace) -> None:
        self._saved = workspace
        self._disk_state = state_of(workspace)

    def _announce_merged(self, changes: Iterable[Change]) -> None:
        if places := list(dict.fromkeys(change.place for change in changes)):
            template = "Took in what changed on disk: {places}."
            self.announce_first(Message("merged-from-disk", template, places=listed(places)))

    @property
    def in_trouble(self) -> bool:
        """Whether a conflict, or a file that cannot be read, holds up runs and exports."""
        return bool(self.conflict or self.disk_error)

    def _set_trouble(self, trouble: OpenConflict | ToolkitError | None) -> None:
        if trouble or self.in_trouble:
            self.conflict = trouble if isinstance(trouble, OpenConflict) else None
            self.disk_error = trouble if isinstance(trouble, ToolkitError) else None
            self.notify("announcement")

    def choose(self, conflict: OpenConflict, numbers: Iterable[int], *, theirs: bool) -> None:
        """Choose a side of some conflicts. Once each has one, the merge is made.

        Nothing is done if the draft or the files have changed since `conflict` was shown.
        """
        with self.held():
            self.check_disk()
            if conflict is not self.conflict:
                return
            conflict.choices |= dict.fromkeys(numbers, theirs)
            self.notify("announcement")
            if len(conflict.choices) == len(conflict.merge.conflicts):
                outcome = conflict.outcome()
                self._set_trouble(None)
                conflict.finish(outcome)

    def current_draft(self) -> Workspace:
        """The draft with what is on disk now. It raises if the two cannot be merged."""
        self.check_disk()
        if self.disk_error:
            raise self.disk_error
        if self.conflict:
            problem = Message("open-conflict", "your edits conflict with changes on disk")
            raise ToolkitError(problem, "first choose which to keep, at the top of the studio")
        return self.workspace

    def replace(self, after: Workspace, *, before: Workspace, why: str) -> ToolkitError | None:
        """Make the draft the very workspace that was previewed, as one step of undo.

        Args:
            after: The previewed workspace.
            before: The draft that the preview was made from. If that has changed, nothing is done.
            why: A comment for the Python script.
        """
        try:
            draft = self.current_draft()
        except ToolkitError as error:
            return error
        if draft != before:
            problem = Message("stale-preview", "the workspace has changed since this preview")
            return ToolkitError(problem, "look at it again; nothing was applied")
        self._step_to(after, why)
        return None

    # Saving

    def save(
        self,
        path: str | Path | None = None,
        *,
        overwrite: bool | str = False,
        new_version: bool = False,
    ) -> ToolkitError | None:
        """Save the draft, with a version in the store beside it.

        Args:
            path: Another file to save it as.
            overwrite: True, or the `token` of the error that named what is in the way.
            new_version: Whether the version stands apart from the saves of the same minute.
        """
        from toolkit.api.project import Project  # DuckDB is imported only when it is needed

        target = path or self.path
        if target is None:
            return _no_file()
        project = Project(target)
        with self.held():
            try:
                self.check_disk()
                if self.conflict and project.path == self.path and not overwrite:
                    self.current_draft()
                saved = project.store_draft(
                    self.workspace, overwrite=overwrite, new_version=new_version
                )
            except ToolkitError as error:
                return error
            self.log(python_call("save", (target,), {}))
            self._set_trouble(None)
            self.saves += 1
            self._mark_saved(saved.workspace)
            self._take_in(saved.workspace, f"As it was saved in {project.path.name}")
            self._announce_merged(saved.merged)
            store_error = self._move_to(project.path) or saved.store_error
            if store_error:
                template = "The workspace is saved, but its store could not be used: {error}"
                self.announce(Message("saved-without-store", template, error=str(store_error)))
            self._keep_unsaved_edits()
            self.notify("file", "store")
        return None

    def _move_to(self, path: Path) -> ToolkitError | None:
        store = self.store
        self.path = path
        self.store_stamp = stamp_of(self.folder / STORE_NAME)
        return self._take_runs_along(store)

    def _take_runs_along(self, store: "Store") -> ToolkitError | None:
        """Those that a panel still shows get their numbers in the new store."""
        runs = self._runs_without_a_home
        self._runs_without_a_home = {}
        if not runs:
            return None
        try:
            numbers = sorted(runs.keys() & set(store.runs()["run_id"]))
            moved = store.move(numbers, self.folder)
        except ToolkitError as error:
            return error
        for number, new_number in zip(numbers, moved, strict=True):
            if (run := runs[number]()) is not None:
                run.run_id = new_number
        return None

    def rewrite(self, change: Callable[[], object], why: str) -> ToolkitError | None:
        """Make a call that changes the files, such as a rollback, as one step of undo.

        Unsaved edits are saved first, so that a version holds them.
        """
        with self.held():
            try:
                self.current_draft()
                if self.unsaved and (error := self.save()):
                    return error
                change()
                merged = reload(self.workspace)
            except ToolkitError as error:
                return error
            self._mark_saved(merged.theirs)
            self._step_to(merged.theirs, why)
            self.notify("file", "store")
        return None

    # Unsaved edits

    def _keep_unsaved_edits(self) -> None:
        try:
            if self.unsaved:
                self._recovery.write(self._saved or self._opened, self.workspace)
            else:
                self._recovery.remove()
        except (OSError, ToolkitError) as error:
            template = "Unsaved edits would not survive a restart of the kernel: {error}"
            self.announce(Message("no-recovery-file", template, error=str(error)))

    def _offer_unsaved_edits(self) -> None:
        self.recoverable: list[UnsavedEdits] = []
        """What earlier studios left unsaved, the latest first."""
        for found in unsaved_edits(identity_of(self.workspace)):
            if not same(found.edited, self.workspace):
                self.recoverable.append(found)
            elif self.path and not self.unsaved:
                found.discard()

    def discard(self, edits: UnsavedEdits) -> None:
        edits.discard()
        self.recoverable = [other for other in self.recoverable if other.folder != edits.folder]
        self.notify("announcement")

    def recover(self, edits: UnsavedEdits) -> None:
        """Merge an earlier studio's unsaved edits into the workspace that they were made in."""
        with self.held():
            if identity_of(edits.base) != identity_of(self.workspace):
                self._open_for(edits)
            draft = self.current_draft()
            merged = merge(edits.base, edits.edited, draft)
            finish = partial(self._finish_recovery, edits)
            if merged.conflicts:
                self._set_trouble(OpenConflict(merged, draft, finish))
            else:
                finish(edits.edited if same(edits.base, draft) else merged.workspace)

    def _open_for(self, edits: UnsavedEdits) -> None:
        """What is unsaved here stays on disk, and is offered in its turn."""
        path = file_of(edits.base)
        workspace = path and _on_disk(path, edits.base)
        workspace = workspace or workspaces.load(edits.base.with_origin(file=""))
        self._recovery = RecoveryFile(self._first_identity)
        self.open(workspace)
        if self.path is None:
            self._saved = None

    def _finish_recovery(self, edits: UnsavedEdits, outcome: Workspace) -> None:
        imported = newer_import(edits.base, edits.edited, self.workspace)
        recovered = rebased(outcome, self.workspace).with_origin(imported=imported)
        self._step_to(workspaces.load(recovered), "Recovered unsaved edits")
        self._keep_unsaved_edits()
        self.discard(edits)


def _with_own_checkout(workspace: Workspace, state: DiskState | None) -> Workspace:
    """Edits of one loaded workspace may save over each other. Nothing may do so to a draft."""
    path = file_of(workspace)
    states = {path: state} if path and state else {}
    shared = checkout_of(workspace)
    texts = {script: set(seen) for script, seen in shared.texts.items()}
    own = replace(shared, states=states, read=dict(shared.read), texts=texts)
    return workspace.with_origin(checkout=own)


def _no_file() -> ToolkitError:
    return ToolkitError(Message("no-file", "the workspace has no file yet"), "save it first")


def _on_disk(path: Path, workspace: Workspace) -> Workspace | None:
    with suppress(ToolkitError):
        return workspaces.load(path, allow=workspace.origin.allowed)
    return None

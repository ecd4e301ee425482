"""The dialogs that import SQL or what a vendor's console exported, and export for the console."""

import dataclasses
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from toolkit.api.exchange import export, import_into
from toolkit.api.workspaces import load
from toolkit.editing.diff import Change
from toolkit.editing.merge import Merge
from toolkit.formats.vendors.exporting import Exported
from toolkit.formats.vendors.registry import formats
from toolkit.formats.workspace.reloading import changed_files
from toolkit.model import ToolkitError, Workspace
from toolkit.platforms import platform_of
from toolkit.text.formatting import counted
from toolkit.widgets.core.controls import button, capital, field, note, text_box, toggles
from toolkit.widgets.core.diffs import change_sides
from toolkit.widgets.core.edits import python_call
from toolkit.widgets.core.view import Child, Element, h
from toolkit.widgets.draft.saving import BLANK_WORKSPACE
from toolkit.widgets.files.browser import Browser, new_zip
from toolkit.widgets.files.dialogs import YAML, Dialog, Entries, notice_table

PAGE = 50

_WAYS = {True: "Into this workspace", False: "As a workspace of its own"}
_SCRIPTS = (".sql", ".hql")


@dataclasses.dataclass
class _ImportPreview:
    """It holds all that was read, so the file is not read again."""

    draft: Workspace
    source: Path
    merge: Merge
    picked: set[int]
    """The numbers of the changes that are ticked."""
    shown: int = PAGE
    serial: int = dataclasses.field(default_factory=count().__next__)

    def outcome(self) -> Workspace:
        return self.merge.pick([self.merge.changes[number] for number in sorted(self.picked)])


class _Moves(NamedTuple):
    """What has become of the scripts that are gone. It is shown before the import's changes."""

    source: Path
    followed: Workspace


class ImportDialog(Dialog):
    title = "Import"

    def start(self) -> None:
        suffixes = (".zip", ".json", ".job", *YAML, *_SCRIPTS)
        self.browser = Browser(self.session.folder, suffixes)
        self.into = self._has_work()
        self.preview: _ImportPreview | None = None
        self.moves: _Moves | None = None

    def _has_work(self) -> bool:
        session = self.session
        return bool(session.path or session.unsaved or session.workspace != load(BLANK_WORKSPACE))

    def body(self) -> Child:
        if self.preview:
            return self._changes(self.preview)
        if self.moves:
            words = "Some scripts are no longer where the workspace file has them."
            return [h(".tk-muted", words), notice_table(self.moves.followed.notices, self.session)]
        about = h(".tk-muted", "A folder of SQL scripts, or what the console exported.")
        way = toggles("Import", _WAYS, [self.into], partial(setattr, self, "into"))
        hint = "Pick a file or zip, or leave this empty for the whole folder"
        return [about, self.browser.render(hint, required=False), self._has_work() and way]

    def _changes(self, preview: _ImportPreview) -> Child:
        changes = preview.merge.changes
        name = preview.source.name
        notices = notice_table(preview.merge.workspace.notices, self.session)
        if not changes:
            return [
                h(".tk-muted", f"{name} changes nothing: this workspace has all of it."),
                notices,
            ]
        everything = set(range(len(changes)))
        if preview.picked == everything:
            every = button("Untick all", preview.picked.clear, "link")
        else:
            every = button("Tick all", partial(preview.picked.update, everything), "link")
        words = f"{name} makes {counted(len(changes), 'change')}. What you added here is kept."
        rows = (self._change(preview, *pair) for pair in enumerate(changes[: preview.shown]))
        rest = len(changes) - preview.shown
        show_more = partial(setattr, preview, "shown", preview.shown + PAGE)
        more = rest > 0 and button(f"Show more of the other {rest:,}", show_more, "link")
        return [
            h(".tk-row", h(".tk-muted.tk-grow", words), every),
            h(".tk-changes", rows, more, role="group", aria_label="Changes", key=preview.serial),
            notices,
        ]

    def _change(self, preview: _ImportPreview, number: int, change: Change) -> Element:
        def pick(ticked: bool) -> None:
            (preview.picked.add if ticked else preview.picked.discard)(number)

        look = {"type": "checkbox", "aria_label": f"Take {change.place}"}
        box = h("input", checked=number in preview.picked, on_change=pick, **look)
        head = h(
            ".tk-row",
            h("label.tk-check", box, capital(change.place)),
            h("span.tk-badge", change.kind),
            change in preview.merge.conflicts and h("span.tk-held", "It replaces an edit of yours"),
        )
        return h(".tk-pane", head, bool(change.key) and change_sides(change), key=number)

    def buttons(self) -> Child:
        preview = self.preview
        if self.moves:
            follow = partial(self.finish, partial(self._follow, self.moves))
            return [
                button("Follow them", follow, "primary", autofocus=True, key="follow"),
                button("Back", partial(setattr, self, "moves", None)),
            ]
        if preview is None and self.into:
            return button("Preview the changes", None, "primary")
        if preview is None:
            return self.replacing("import")
        apply = partial(self.finish, partial(self._apply, preview))
        look = {"disabled": not preview.picked, "autofocus": True, "key": preview.serial}
        return [
            button("Apply", apply, "primary", **look),
            button("Back", partial(setattr, self, "preview", None)),
        ]

    def submit(self, entries: Entries) -> ToolkitError | None:
        if self.preview or self.moves:  # Enter in a tick box
            return None
        source = self.browser.path(entries["path"])
        if source.suffix.lower() in _SCRIPTS:
            source = source.parent
        if self.into:
            self._preview(source)
        else:
            self.read_and_open(source)
        return None

    def _preview(self, source: Path, why: ToolkitError | None = None) -> None:
        """`why` is shown with it."""
        self.session.check_disk()
        if self.session.misses_a_script and source.is_dir():
            self._find_moves(source)
            return
        draft = self.session.current_draft()

        def show(merge: Merge) -> ToolkitError | None:
            numbered = enumerate(merge.changes)
            picked = {number for number, change in numbered if change not in merge.conflicts}
            self.preview = _ImportPreview(draft, source, merge, picked)
            return why

        self.read(lambda progress: import_into(draft, source, progress=progress), show)

    def _find_moves(self, source: Path) -> None:
        from toolkit.formats.scripts.moves import load_after_moves  # it imports the SQL parser

        path = self.session.path
        assert path
        allowed = self.session.workspace.origin.allowed
        self.preview = None
        self.read(
            lambda progress: _Moves(source, load_after_moves(path, source, allowed)),
            partial(setattr, self, "moves"),
        )

    def _follow(self, moves: _Moves) -> None:
        """If the files have changed since `moves` was shown, they are looked at again instead."""
        self.moves = None
        self.session.check_disk()
        if self.session.misses_a_script and not changed_files(moves.followed):
            self.session.follow_moves(moves.followed)
        self._preview(moves.source)

    def _apply(self, preview: _ImportPreview) -> ToolkitError | None:
        why = f"Imported from {preview.source}"
        error = self.session.replace(preview.outcome(), before=preview.draft, why=why)
        if error is None:
            self.switch(None)
        elif error.code == "stale-preview":
            self._preview(preview.source, error)
        return error


class ExportDialog(Dialog):
    title = "Export for the console"

    def start(self) -> None:
        name = self.session.workspace.name.replace("/", "_")
        self.browser = Browser(self.session.folder, (".zip",), f"{name}.zip")
        self.done: Exported | None = None

    def body(self) -> Child:
        if self.done is not None:
            return self._outcome(self.done)
        environment = self.session.environment
        which = note("warning", f"This exports {environment}, and not the draft.")
        browser = self.browser.render("A name for the zip")
        return [environment != "draft" and which, browser, self._project_field()]

    def _project_field(self) -> Child:
        workspace = self.session.run_workspace
        project = formats()[workspace.platform].project_of(workspace)
        if project is None:
            return None
        box = text_box("Project", project, name="project", placeholder="Its name in the console")
        return field("Project", box, "It begins the name of each job's output.", key="project")

    def _outcome(self, exported: Exported) -> Child:
        console = platform_of(self.session.run_workspace).title
        wrote = f"Wrote {exported.path}. Import it into a development workspace of {console} first."
        rejected = f"Wrote {exported.path}, but {console} would reject it: see below."
        secrets = f"It holds {counted(exported.secrets, 'secret')} in plain text: do not share it."
        return [
            note("error", rejected) if exported.rejected else note("success", wrote),
            bool(exported.secrets) and note("warning", secrets),
            notice_table(exported, self.session),
        ]

    def buttons(self) -> Child:
        return self.done is None and button("Export", None, "primary")

    def submit(self, entries: Entries) -> ToolkitError | None:
        if self.done is not None:  # a second Enter, sent before the first was answered
            return None
        session = self.session
        project = entries.get("project", "").strip() or None
        with new_zip(self.browser.path(entries["path"])) as path:
            self.done = export(session.workspace_to_run(), path, project=project)
        keys = {"project": project} if project else {}
        session.log(python_call("export", (path,), keys, session.run_source))
        return None

"""A workspace file together with its ledger: recording versions, rolling back and locking."""

import datetime as dt
import getpass
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from toolkit.cache.collector import collector_paused
from toolkit.formats.io.disk import STORE_NAME, confined_path, read_text
from toolkit.formats.loading import load_workspace_file
from toolkit.formats.workspace.checkout import checkout_of
from toolkit.formats.workspace.reader import new_origin, parse_workspace, resolved
from toolkit.formats.workspace.reloading import changed_since
from toolkit.formats.workspace.saving import SavePlan, planned_save
from toolkit.model import Settings, ToolkitError, Workspace
from toolkit.model.errors import Locked, quote, suggest
from toolkit.model.values import localise
from toolkit.store.connection import DuckConnection
from toolkit.store.database import Database
from toolkit.store.errors import StoreError
from toolkit.store.versions.items import KINDS, Content, Item, Keys, split
from toolkit.store.versions.ledger import Lock, Version, ledger_of
from toolkit.store.versions.unrecorded import kept_states
from toolkit.text.messages import Message

CHANGED_OUTSIDE = "changed outside the toolkit"


class VersionedFile:
    """What is on disk is the truth. What was changed there by other means becomes a version."""

    def __init__(
        self,
        connection: DuckConnection,
        path: Path,
        allowed: tuple[Path, ...],
        loaded: Workspace | ToolkitError,
    ) -> None:
        self._connection = connection
        self.path = path
        self.allowed = allowed
        self.ledger = ledger_of(connection, path, loaded if isinstance(loaded, Workspace) else None)
        self.user = getpass.getuser()
        self.now = int(time.time())
        self._loaded = loaded
        self._absorbed: list[Path] = []

    @property
    def workspace(self) -> Workspace:
        return self.require_readable()

    def require_readable(self) -> Workspace:
        if isinstance(self._loaded, ToolkitError):
            raise self._loaded
        return self._loaded

    @property
    def context(self) -> Workspace:
        """For the settings and zone: the workspace or, if it is unreadable, its last version's."""
        if isinstance(self._loaded, Workspace) or not self.ledger.versions:
            return self.workspace
        rest = self.ledger.workspace_item
        content = self.ledger.contents({rest: self.ledger.draft()[rest]})[rest]
        return Workspace.parse({**content.keys, "jobs": {}})

    def moment(self, instant: int) -> dt.datetime:
        return dt.datetime.fromtimestamp(instant, self.context.zone)

    def record_disk_changes(self) -> None:
        for path, state in kept_states(self.path):
            self._record_replaced(state.replaced, state.contents)
            self._record(self.ledger.changes(state.contents), state.version)
            self._absorbed.append(path)
        if isinstance(found := self._loaded, Workspace):
            first = not self.ledger.versions
            version = Version(
                saved=self.now,
                note="as first found" if first else CHANGED_OUTSIDE,
                final=True,
                tracked=found.settings.track_changes and not first,
            )
            self._record(self.ledger.changes(split(self.path.name, found)), version)

    def flush(self) -> None:
        """Commit what has been recorded so far."""
        self.ledger.write()
        self._connection.commit()
        self._connection.begin()
        while self._absorbed:
            with suppress(OSError):
                self._absorbed.pop().unlink()

    def item(self, name: object) -> Item:
        for kind in KINDS:
            if isinstance(name, str) and Item(kind, name) in self.ledger.versions:
                return Item(kind, name)
        problem = Message(
            "unknown-item", "no job or script {name} has been saved", name=quote(name)
        )
        raise ToolkitError(problem, suggest(name, [item.name for item in self.ledger.versions]))

    def with_scripts(self, names: Iterable[object]) -> list[Item]:
        """Some items, and the scripts that the jobs among them run now."""
        items = [self.item(name) for name in names]
        draft = self.ledger.draft()
        saved = {item: draft[item] for item in items if item.kind == "job" and item in draft}
        jobs = self.ledger.contents(saved).values()
        return [*items, *(Item("script", path) for job in jobs for path in job.scripts)]

    def content(self, item: Item, version: object) -> Content | None:
        """None for the version that is a deletion."""
        latest = len(self.ledger.versions[item])
        if not str(version).isdecimal() or not 1 <= int(str(version)[:18]) <= latest:
            problem = Message(
                "unknown-version",
                "{item} has no version {version}",
                item=item,
                version=quote(version),
            )
            raise ToolkitError(problem, f"use 1 to {latest}")
        return self.ledger.contents({item: int(str(version))}).get(item)

    def state(self, name: object) -> Workspace:
        """The whole workspace as one save left it."""
        saved = {state.name: state for state in self.ledger.saved_states()}
        if not isinstance(name, str) or name not in saved:
            problem = Message("unknown-state", "no state {name} has been saved", name=quote(name))
            raise ToolkitError(problem, "states() lists those that have")
        contents = self.ledger.contents(self.ledger.state_after(saved[name].serial))
        keys = contents[self.ledger.workspace_item].keys
        jobs = {
            item.name: content.own_keys(keys.get("defaults", {}))
            for item, content in contents.items()
            if item.kind == "job"
        }
        files = {path: code for each in contents.values() for path, code in each.scripts.items()}
        origin = new_origin(self.path.parent, self.allowed).replace(
            file=self.path.name, files=files
        )
        return resolved(parse_workspace({**keys, "jobs": jobs}, origin))

    def save(self, workspace: Workspace, note: str) -> None:
        """Save an edit of the file as it was just read, as versions that group with no others."""
        with planned_save(workspace, self.path, overwrite=False) as plan:
            self.write(plan, final=True, note=note)

    def write(self, plan: SavePlan, *, final: bool = False, note: str = "") -> None:
        """The files are written before the store: after a crash, the versions are found on disk."""
        contents = split(self.path.name, plan.workspace)
        changes = self.ledger.changes(contents)
        self.require_free(changes)
        added = [item for item in changes if not self.ledger.digest(item)]
        self._record_replaced(texts_to_keep(plan, self._loaded), contents)
        self.flush()  # what is on disk is safe before it is replaced
        plan.write()
        for item in added:
            if item.kind != "workspace":
                self.ledger.locks[item] = Lock(self.user, self.now)
        tracked = plan.workspace.settings.track_changes
        version = Version(saved=self.now, user=self.user, note=note, final=final, tracked=tracked)
        self._record(self.ledger.changes(contents), version)

    def _record_replaced(self, texts: Mapping[str, str], kept: Mapping[Item, Content]) -> None:
        """Keep what a save overwrites and no version holds: a stranger's script, a broken file."""
        version = Version(saved=self.now, note="as it was before it was replaced", final=True)
        for name, text in texts.items():
            item = Item("script", f"{name} (replaced)" if name == self.path.name else name)
            content = Content({}, {item.name: text})
            if self.ledger.digest(item) != content.digest:
                self.ledger.record(item, content, version)
                if item not in kept:
                    self.ledger.record(item, None, version)

    def _record(self, changes: Mapping[Item, Content | None], version: Version) -> None:
        self.ledger.record_save(changes, version)
        for item, content in changes.items():
            if content is None:
                self.ledger.locks.pop(item, None)

    def roll_back(self, item: Item, version: int) -> None:
        content = self.content(item, version)
        workspace = self.workspace
        keys = workspace.set_fields()
        if content is None:
            problem = Message(
                "version-is-deletion",
                "version {version} of {item} is its deletion",
                version=version,
                item=item,
            )
            raise ToolkitError(problem, "choose another version")
        if item.kind == "script" and item.name not in workspace.origin.files:
            problem = Message("unused-script", "no job uses {item} now", item=item)
            raise ToolkitError(problem, "roll back the job that did, or read it with compare()")
        if item.kind == "job":
            defaults = workspace.defaults.to_dict() if workspace.defaults else {}
            keys["jobs"] = {**workspace.jobs, item.name: content.own_keys(defaults)}
        elif item.kind == "workspace":
            keys = {**content.keys, "jobs": workspace.jobs}
        try:
            restored = self.rebuilt(keys, content.scripts)
        except ToolkitError as error:
            if not error.path:
                raise
            problem = Message(
                "version-does-not-fit",
                "version {version} of {item} does not fit the workspace as it is now: {problem}",
                version=version,
                item=item,
                problem=error.problem,
            )
            raise ToolkitError(problem, "first bring back what it needs", path=error.path) from None
        self.save(restored, f"rolled back to version {version}")

    def rebuilt(self, keys: Keys, scripts: Mapping[str, str]) -> Workspace:
        """The workspace with other keys, and other text for some scripts.

        A script that it no longer uses may still lie on disk. Saving may replace that if a version
        holds its text.
        """
        workspace = self.workspace
        for written in scripts.keys() - workspace.origin.files.keys():
            if not (path := confined_path(workspace, written)).is_file():
                continue
            text = read_text(path)
            held = [
                version.digest for version in self.ledger.versions.get(Item("script", written), ())
            ]
            if text != scripts[written] and Content({}, {written: text}).digest not in held:
                problem = Message(
                    "file-exists",
                    "{path!r} already exists, and holds something else",
                    path=str(path),
                )
                raise ToolkitError(problem, "move it out of the way; nothing was written")
            checkout_of(workspace).texts[path] = {text}
        origin = workspace.with_origin(files={**workspace.origin.files, **scripts}).origin
        keys = {key: value for key, value in keys.items() if key != "origin"}
        return resolved(parse_workspace(keys, origin))

    def held_by_others(self, items: Iterable[Item]) -> dict[Item, Lock]:
        locks = ((item, self.ledger.locks.get(item)) for item in items)
        return {item: lock for item, lock in locks if lock and lock.user != self.user}

    def require_free(self, items: Iterable[Item]) -> None:
        held = self.held_by_others(items)
        if not held:
            return
        item, lock = next(iter(held.items()))
        sentence = "{item} is locked by {user}"
        if len(held) > 1:
            sentence = (
                "{item} is locked by {user} ({more:,} more of what this would change is locked too)"
            )
        remedy = (
            "take the lock on the studio's Versions tab, or with "
            f"tk.Project(...).lock({item.name!r})"
        )
        if not self.may_take:
            remedy = _ask(lock, self.context.settings)
        problem = Message("locked", sentence, item=item, user=lock.user, more=len(held) - 1)
        raise Locked(problem, f"{remedy}; nothing was written")

    @property
    def may_take(self) -> bool:
        """Whether the user may take or open a lock that someone else holds."""
        settings = self.context.settings
        return settings.lock == "soft" or self.user in settings.managers

    def set_locks(self, items: list[Item], *, locked: bool) -> None:
        if not self.may_take and (held := self.held_by_others(items)):
            item, lock = next(iter(held.items()))
            problem = Message(
                "hard-locked", "{item} has a hard lock, held by {user}", item=item, user=lock.user
            )
            raise Locked(problem, _ask(lock, self.context.settings))
        for item in items:
            if not locked:
                self.ledger.locks.pop(item, None)
            elif not self.ledger.digest(item):
                problem = Message("item-deleted", "{item} has been deleted", item=item)
                raise ToolkitError(problem, "roll it back first")
            elif item not in self.ledger.locks or self.ledger.locks[item].user != self.user:
                self.ledger.locks[item] = Lock(self.user, self.now)


def _ask(lock: Lock, settings: Settings) -> str:
    if settings.managers:
        return f"ask {lock.user} or a manager ({', '.join(settings.managers)}) to unlock it"
    return f"ask {lock.user} to unlock it"


def texts_to_keep(plan: SavePlan, found: Workspace | ToolkitError) -> dict[str, str]:
    """What a save overwrites. The versions of a workspace that loads hold all but its comments."""
    texts = dict(plan.replaced)
    if isinstance(found, Workspace) and "#" not in texts.get(plan.path.name, "#"):
        del texts[plan.path.name]
    return texts


def load_file(
    path: Path, allowed: tuple[Path, ...], saving: Workspace | None = None
) -> Workspace | ToolkitError:
    """The workspace that a workspace file holds, or why there is none.

    The file is not parsed again if it is as the workspace that is being saved last knew it.
    """
    state = saving and checkout_of(saving).states.get(path)
    if state and not any(changed_since(state)):
        return state.workspace
    try:
        return load_workspace_file(path, allowed)
    except ToolkitError as error:
        return error


@contextmanager
def opened(
    path: Path,
    allowed: tuple[Path, ...],
    at: object,
    *,
    writing: bool,
    saving: Workspace | None = None,
    database: Database | None = None,
    keep_noticed: bool = True,
) -> Iterator[VersionedFile]:
    """The file's history at a moment (None: now), under the store's lock.

    Only `writing` creates the store. `saving` is the workspace that is about to be saved, if any.
    With `keep_noticed`, a change made on disk is stored as a version even when only reading.
    """
    database = database or Database(path.parent / STORE_NAME)
    if writing and saving is None and not database.path.exists():
        load_workspace_file(path, allowed)  # a mistyped path leaves no store behind
    session = database.writing() if writing else database.reading()
    with collector_paused(), session as connection:
        loaded = load_file(path, allowed, saving)
        file = VersionedFile(connection, path, allowed, loaded)
        if at is not None:
            file.now = int(localise(at, (saving or file.context).zone).timestamp())
        file.record_disk_changes()
        noticed = keep_noticed and file.ledger.has_unwritten
        if saving is None and not file.ledger.versions and isinstance(loaded, ToolkitError):
            raise loaded
        yield file
        if writing:
            file.flush()
    if noticed and not writing and saving is None and database.writable:
        # What was shown as a version stays one, whatever happens to the file next.
        with suppress(StoreError), opened(path, allowed, None, writing=True):
            pass

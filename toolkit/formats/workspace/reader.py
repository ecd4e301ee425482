"""Reads a workspace, with the scripts, DDL and other workspaces that it names."""

import os
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import yaml

from toolkit.editing import jobs
from toolkit.formats.io.disk import confined_path, read_text, real_path, rejecting_os_errors
from toolkit.formats.io.transaction import JOURNAL_NAME, folder_locked, is_saving
from toolkit.formats.workspace.checkout import (
    Checkout,
    DiskState,
    FileRecord,
    checkout_of,
    stamp_of,
    state_of,
)
from toolkit.formats.workspace.import_base import base_before_rename, read_base
from toolkit.formats.workspace.samples import note_sample
from toolkit.formats.yaml.positions import line_of
from toolkit.formats.yaml.reader import read_yaml
from toolkit.model import Job, Origin, ToolkitError, Workspace
from toolkit.model.base import FrozenDict
from toolkit.model.errors import KeyPath, quote
from toolkit.model.workspace import linked_path
from toolkit.platforms import checked
from toolkit.text.messages import Message

MAX_LINKED = 200

DDL_SUFFIXES = (".sql", ".hql", ".ddl")


class PathReference(NamedTuple):
    """A path that a workspace holds."""

    kind: Literal["script", "ddl", "data", "workspace"]
    written: str
    place: KeyPath


def mentions(workspace: Workspace) -> Iterator[PathReference]:
    for place, written in enumerate(workspace.ddl):
        yield PathReference("ddl", written, ("ddl", place))
    for name, table in workspace.tables.items():
        if table.ddl_file:
            yield PathReference("script", table.ddl_file, ("tables", name, "ddl"))
        if table.data:
            yield PathReference("data", table.data, ("tables", name, "data"))
    for name, job in workspace.jobs.items():
        yield from job_mentions(name, job)


def job_mentions(name: str, job: Job) -> Iterator[PathReference]:
    if job.script:
        yield PathReference("script", job.script, ("jobs", name, "script"))
    for node_name, node in job.nodes.items():
        if node.script:
            yield PathReference("script", node.script, ("jobs", name, "nodes", node_name, "script"))
    for number, link in enumerate(job.depends_on):
        if link.workspace:
            place = ("jobs", name, "depends_on", number, "workspace")
            yield PathReference("workspace", link.workspace, place)


def new_origin(folder: Path, allowed: tuple[Path, ...]) -> Origin:
    return Origin(folder=folder, allowed=allowed, ticket=uuid.uuid4().hex, checkout=Checkout())


def parse_workspace(keys: object, origin: Origin) -> Workspace:
    if not isinstance(keys, Mapping):
        problem = Message("not-a-workspace", "{keys} is not a workspace", keys=quote(keys))
        if keys is None:
            problem = Message("empty-file", "this is empty")
        raise ToolkitError(problem, "a workspace is a mapping with the keys 'platform' and 'jobs'")
    if "origin" in keys:
        problem = Message("unknown-key", "'origin' is not a key here")
        raise ToolkitError(problem, "remove it", path=("origin",))
    return Workspace.parse({**keys, "origin": origin})


def read_whole(folder: Path, allowed: tuple[Path, ...], read: Callable[[], Workspace]) -> Workspace:
    """What `read` gives from the files of one save: never from a save that is half done."""
    if not is_saving(folder):
        workspace = read()
        state = state_of(workspace)
        records = (state.file, *state.scripts.values()) if state else ()
        unchanged = not is_saving(folder) and all(stamp_of(r.location) == r.stamp for r in records)
        if unchanged or not os.access(folder, os.W_OK):
            return workspace
    with folder_locked(folder, allowed):
        return read()


def from_file(
    file: FileRecord, keys: object, allowed: tuple[Path, ...], absent: Collection[str] = ()
) -> Workspace:
    """The workspace that `keys`, read from the text of a file, describe.

    The `absent` scripts count as empty. The caller has to remove each mention of them.
    """
    path = Path(file.location)
    with located(path, file.text or ""):
        workspace = parse_workspace(keys, new_origin(path.parent, allowed).replace(file=path.name))
        imported = read_base(path) or base_before_rename(path, workspace.jobs)
        workspace = workspace.with_origin(imported=imported, files=dict.fromkeys(absent, ""))
        return _remembered(resolved(workspace), file)


def read_record(path: Path) -> FileRecord:
    stamp = stamp_of(path)
    return FileRecord(path, read_text(path), stamp)


def _remembered(workspace: Workspace, file: FileRecord) -> Workspace:
    checkout = checkout_of(workspace)
    checkout.states[Path(file.location)] = DiskState(workspace, file, dict(checkout.read))
    return workspace


def resolved(workspace: Workspace) -> Workspace:
    """The checked workspace, with exactly the files and workspaces that it names in its origin."""
    try:
        return checked(_with_links(_with_files(workspace)))
    except ToolkitError as error:
        if error.path[:1] == ("jobs",) and len(error.path) > 2 and not error.file:
            job = workspace.jobs.get(str(error.path[1]))
            if job and error.path[2] in job.inherited:
                error.path = ("defaults", *error.path[2:])
        raise


@contextmanager
def located(path: Path, text: str) -> Iterator[None]:
    """Give an error its file and line."""
    try:
        yield
    except ToolkitError as error:
        if error.line is None:
            if error.file and error.file.lower().endswith((".yaml", ".yml", ".json")):
                path = real_path(path.parent / error.file)  # the key of a linked workspace
                text = read_text(path)
            elif error.file:
                raise
            error.file = str(path)
            with suppress(yaml.YAMLError):  # JSON may hold what YAML does not
                error.line = line_of(text, error.path)
        raise


def with_new_job(workspace: Workspace, name: str, keys: Mapping[str, Any]) -> Workspace:
    """The resolved workspace with one more job. A loop of these takes about linear time."""
    with suppress(ToolkitError):  # the whole workspace then gives the error, with its suggestions
        excerpt = jobs.excerpt_with_job(workspace, name, keys)
        job = excerpt.jobs[name]
        if not any(link.workspace for link in job.depends_on):
            scripts = resolved(excerpt).origin.files
            more = FrozenDict(workspace.jobs, **{name: job})  # one copy, the only cost that grows
            added = workspace.model_copy(update={"jobs": more})
            if all(path in workspace.origin.files for path in scripts):
                return added
            return added.with_origin(files={**workspace.origin.files, **scripts})
    return resolved(jobs.add_job(workspace, name, keys))


def _placed(error: ToolkitError, mention: PathReference) -> ToolkitError:
    return error if error.file else error.under(*mention.place)


def read_script(workspace: Workspace, mention: PathReference, written: str) -> str:
    """The text of a file that the workspace does not hold yet."""
    try:
        path = confined_path(workspace, written)
        location = (workspace.origin.folder or Path.cwd()) / written.replace("\\", "/")
        stamp = stamp_of(location)
        text = read_text(path)
    except ToolkitError as error:
        if error.code == "no-such-file" and _was_imported(workspace, written):
            error.remedy = "if it was moved or deleted, run `toolkit import FOLDER --into FILE`"
        raise _placed(error, mention) from None
    checkout = checkout_of(workspace)
    checkout.read[written] = FileRecord(location, text, stamp)
    checkout.texts.setdefault(path, set()).add(text)
    return text


def _was_imported(workspace: Workspace, written: str) -> bool:
    base = workspace.origin.imported or {}
    scripts = (job.get("script") for job in base.get("jobs", {}).values())
    return written in base.get("ddl", ()) or written in scripts


def _with_files(workspace: Workspace) -> Workspace:
    known = workspace.origin.files
    files: dict[str, str] = {}
    for mention in mentions(workspace):
        try:
            paths = _text_files(workspace, mention)
        except ToolkitError as error:
            raise _placed(error, mention) from None
        for written in paths:
            if written in known:
                files[written] = known[written]
            elif written not in files:
                files[written] = read_script(workspace, mention, written)
    return workspace.with_origin(files=files)


def _text_files(workspace: Workspace, mention: PathReference) -> list[str]:
    """The keys in `Origin.files` that a mention stands for."""
    if mention.kind == "script":
        return [mention.written]
    if mention.kind == "data":
        note_sample(confined_path(workspace, mention.written), str(mention.place[1]))
    if mention.kind != "ddl":
        return []
    return workspace.files_under(mention.written) or ddl_on_disk(workspace, mention.written)


def ddl_on_disk(workspace: Workspace, written: str) -> list[str]:
    """The files that an item of `ddl` stands for now."""
    path = confined_path(workspace, written)
    with rejecting_os_errors("read", path):
        if not path.is_dir():
            return [written]
        inside = (file.relative_to(path) for file in path.rglob("*"))
        return sorted(
            written.rstrip("/\\") + "/" + file.as_posix()
            for file in inside
            if file.suffix.lower() in DDL_SUFFIXES
            and not any(part.startswith(".") for part in file.parts)
        )


def _with_links(root: Workspace) -> Workspace:
    origin = root.origin
    linked: dict[str, Workspace] = {}
    pending = [(origin.file, root)]
    for holder_key, holder in pending:
        for mention in mentions(holder):
            if mention.kind != "workspace":
                continue
            key = linked_path(holder_key, mention.written, origin.folder)
            if key == origin.file or key in linked:
                continue
            try:
                _require_few(linked)
                linked[key] = origin.linked.get(key) or _read_linked(root, holder, mention.written)
            except ToolkitError as error:
                _placed(error, mention)
                error.file = error.file or (None if holder is root else holder_key)
                raise
            pending.append((key, linked[key]))
    return root.with_origin(linked=linked)


def _require_few(linked: Mapping[str, Workspace]) -> None:
    if len(linked) == MAX_LINKED:
        problem = Message(
            "too-many-linked-workspaces",
            "more than {limit} workspaces are linked",
            limit=MAX_LINKED,
        )
        raise ToolkitError(problem, "merge some of them")


def _read_linked(root: Workspace, holder: Workspace, written: str) -> Workspace:
    path = confined_path(holder, written)
    allowed = (root.origin.folder or Path.cwd(), *root.origin.allowed)
    if os.path.lexists(path.parent / JOURNAL_NAME):
        with folder_locked(path.parent, allowed):
            pass  # the save there has now ended, or been undone
    file = read_record(path)
    with located(path, file.text or ""):
        origin = new_origin(path.parent, allowed).replace(file=path.name)
        keys = read_yaml(file.text or "", str(path))
        return _remembered(_with_files(parse_workspace(keys, origin)), file)

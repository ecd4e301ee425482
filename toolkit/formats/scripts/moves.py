"""Opens a workspace file of which some scripts have been moved, renamed or deleted."""

import os
from collections.abc import Iterable
from pathlib import Path

from toolkit.editing.jobs import remove_job, update_job
from toolkit.editing.reimport import WRITTEN_TABLES
from toolkit.editing.tree import digest_of, with_paths
from toolkit.formats.io.disk import confined_path
from toolkit.formats.scripts.files import sort_files
from toolkit.formats.scripts.options import options_for
from toolkit.formats.scripts.pairing import ScriptTraits, pair_scripts
from toolkit.formats.vendors.bundle import folder_bundle, read_document
from toolkit.formats.workspace.reader import (
    from_file,
    located,
    mentions,
    new_origin,
    parse_workspace,
    read_record,
    resolved,
)
from toolkit.model import Notice, Workspace
from toolkit.platforms import platform_named
from toolkit.text.formatting import listed
from toolkit.text.messages import Message


def load_after_moves(path: Path, folder: Path, allowed: tuple[Path, ...]) -> Workspace:
    """The workspace, brought in line with the files in `folder`. Its notices say how."""
    file = read_record(path)
    keys = read_document(file.text or "", str(path))
    with located(path, file.text or ""):
        written = parse_workspace(keys, new_origin(path.parent, allowed))
        paths = {*written.ddl, *filter(None, (job.script for job in written.jobs.values()))}
        places = {each: confined_path(written, each) for each in paths}
    gone = {each for each, at in places.items() if at.is_relative_to(folder) and not at.exists()}
    workspace = from_file(file, keys, allowed, absent=gone)
    lost = _lost_scripts(workspace, gone)
    new = _new_scripts(workspace, folder, allowed)
    pairs, doubts = pair_scripts(lost, new, _tables_of_others(workspace, gone))
    notices = []
    for name, job in workspace.jobs.items():
        if job.script not in gone:
            continue
        if moved := pairs.get(job.script):
            workspace = update_job(workspace, name, {"script": moved})
            template = "{script} is gone, and is taken to be {moved} now"
            message = Message("script-moved", template, script=job.script, moved=moved)
            notices.append(Notice("guessed", name, message))
            continue
        before, workspace = workspace, remove_job(workspace, name)
        notices.append(Notice("left out", name, _removal(job.script, before, workspace)))
        if candidates := doubts.get(job.script):
            notices.append(Notice("left out", name, _doubt(job.script, candidates)))
    if base := workspace.origin.imported:
        workspace = workspace.with_origin(imported=with_paths(base, lambda at: pairs.get(at, at)))
    for each in sorted(gone & set(workspace.ddl)):
        message = Message("ddl-gone", "{path} is gone, so it is removed from ddl", path=each)
        notices.append(Notice("left out", "", message))
    workspace = workspace.replace(ddl=[each for each in workspace.ddl if each not in gone] or None)
    return resolved(workspace).with_origin(notices=tuple(notices))


def _lost_scripts(workspace: Workspace, gone: set[str]) -> dict[str, ScriptTraits]:
    """The jobs' scripts that are gone, as the last import saw them."""
    base = workspace.origin.imported or {}
    imported = base.get("jobs", {})
    names = {keys.get("script"): name for name, keys in imported.items()}
    lost = {}
    for name, job in workspace.jobs.items():
        if job.script in gone:
            known = names.get(job.script, name)
            tables = _tables(base.get(WRITTEN_TABLES, {}).get(known, ()), workspace)
            code = imported.get(known, {}).get("code")
            lost[job.script] = ScriptTraits(Path(job.script).name, code, tables)
    return lost


def _new_scripts(
    workspace: Workspace, folder: Path, allowed: tuple[Path, ...]
) -> dict[str, ScriptTraits]:
    """The files that an import would make jobs, and that the workspace lacks."""
    used = {confined_path(workspace, each.written) for each in mentions(workspace)}
    default = platform_named(workspace.platform).defaults.dialect
    earlier = options_for(workspace, folder).earlier
    new = {}
    for script in sort_files(folder_bundle(folder, allowed), None, default, earlier).jobs.values():
        if folder / script.path not in used:
            path = Path(os.path.relpath(folder / script.path, workspace.origin.folder))
            tables = _tables(script.written_tables, workspace)
            new[path.as_posix()] = ScriptTraits(path.name, digest_of(script.text), tables)
    return new


def _tables_of_others(workspace: Workspace, gone: set[str]) -> frozenset[str]:
    """What the scripts that are still in their places wrote at the last import."""
    base = workspace.origin.imported or {}
    written = base.get(WRITTEN_TABLES, {})
    staying = {job.script for job in workspace.jobs.values()} - gone
    names = (name for name, keys in base.get("jobs", {}).items() if keys.get("script") in staying)
    return _tables((table for name in names for table in written.get(name, ())), workspace)


def _tables(names: Iterable[str], workspace: Workspace) -> frozenset[str]:
    return frozenset(name.removeprefix(f"{workspace.name.lower()}.") for name in names)


def _doubt(script: str, candidates: list[str]) -> Message:
    return Message(
        "script-may-have-moved",
        "it cannot be told whether {script} has become {candidates}; to keep the job, write its "
        "new script in the workspace file before you import",
        script=script,
        candidates=" or ".join(candidates[:5]),
    )


def _removal(script: str | None, before: Workspace, after: Workspace) -> Message:
    watchers = [
        *(name for name in before.baselines if name not in after.baselines),
        *(name for name in before.alarms if name not in after.alarms),
    ]
    if watchers:
        return Message(
            "watched-script-gone",
            "{script} is gone, so the job is removed, and so is what watched only it: {watchers}",
            script=script,
            watchers=listed(watchers),
        )
    return Message("script-gone", "{script} is gone, so the job is removed", script=script)

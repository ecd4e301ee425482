"""Importing again: only what the source has changed since the last import is laid over a workspace.

The last import's tree, kept in `origin.imported`, is the base of a three-way merge.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from toolkit.editing.meaning import BOOKKEEPING, NAMED_VALUES, SECTIONS
from toolkit.editing.merge import Merge
from toolkit.editing.sides import MergeSides, TreeEdit, compare_trees
from toolkit.editing.tree import Tree, TreePath, record_of, tree_of, value_at, with_values
from toolkit.model import ToolkitError, Workspace
from toolkit.text.messages import Message

_LOCAL = {
    "duration",
    "failure_rate",
    "iterations",
    "position",
    "calendar",
    "deployed",
    "resource_group",
    "connection",
    "workflow",
    "loop",
    "rerun",
    "skip",
    "notes",
    "owner",
    "folder",
    "silence",
    "concurrency",
    "ready_at",
    "reads",
    "writes",
    "code",
    "script",
}
"""The keys of a job or node that an export may well lack. That says nothing about them."""
_OURS_TO_SET = {"name", "timezone", "samples", "defaults", "resource_groups", "connections"}
"""The top-level keys in which a source does not change what the workspace has of its own."""
_NAMED = ("jobs", "files", *SECTIONS, *NAMED_VALUES)
WRITTEN_TABLES = "written_tables"
"""In the base of an import of scripts: by job, the tables that its script wrote."""


def as_imported(fresh: Workspace, written: Mapping[str, list[str]] | None = None) -> Workspace:
    """A workspace that has just been imported, with itself as the base of the next import."""
    base = tree_of(fresh, {})
    return fresh.with_origin(imported=(base | {WRITTEN_TABLES: written}) if written else base)


def reimport(ours: Workspace, fresh: Workspace, *, complete: bool = False) -> Merge:
    """What a fresh import would change in a workspace.

    Args:
        ours: The workspace, with all that was edited in it since the last import.
        fresh: What the source holds now.
        complete: Whether `fresh` is all of the source, so that what it lacks was removed there.
    """
    if fresh.platform != ours.platform:
        problem = Message(
            "platform-mismatch",
            "the import is for {theirs}, and the workspace for {ours}",
            theirs=fresh.platform,
            ours=ours.platform,
        )
        raise ToolkitError(problem, "load it as a workspace of its own")
    base = ours.origin.imported or {"jobs": {}}
    sides = MergeSides(base, ours, fresh)
    edits = list(_edits(sides, complete))
    old_names: dict[TreePath, TreePath] = {
        (section, new): (section, old)
        for section, names in sides.renames.items()
        for old, new in names.items()
    }

    def finish(merged: Workspace, still_open: Collection[TreePath]) -> Workspace:
        # An open conflict keeps its old base, so the next import shows it again.
        paths = [(*old_names.get(path[:2], path[:2]), *path[2:]) for path in still_open]
        latest = sides.their_own_tree if complete else _accumulated(base, sides.their_own_tree)
        imported = with_values(latest, dict(_old_base(base, paths)), base)
        imported |= _written_tables(base, fresh.origin.imported or {})
        secrets = {**ours.origin.secrets, **fresh.origin.secrets}
        return merged.with_origin(imported=imported, notices=fresh.notices, secrets=secrets)

    return Merge(sides, edits, finish)


def _old_base(base: Tree, paths: list[TreePath]) -> Iterator[tuple[TreePath, Any]]:
    for path in paths:
        if path[0] == "jobs" and path[1] not in base["jobs"]:
            yield path[:2], None
        else:
            yield path, value_at(base, path)


def _written_tables(base: Tree, latest: Tree) -> Tree:
    written = {**base.get(WRITTEN_TABLES, {}), **latest.get(WRITTEN_TABLES, {})}
    return {WRITTEN_TABLES: written} if written else {}


def _accumulated(base: Tree, latest: Tree) -> Tree:
    """An export may hold only a part of the source, so the base keeps what earlier ones held."""
    named = {key: {**base.get(key, {}), **latest.get(key, {})} for key in _NAMED}
    return {**base, **latest, **{key: items for key, items in named.items() if items}}


def _edits(sides: MergeSides, complete: bool) -> Iterator[TreeEdit]:
    known = sides.base_tree["jobs"]
    ours = sides.our_tree["jobs"]
    theirs = sides.their_tree["jobs"]
    apart = set()
    for name in theirs:
        if name not in ours:
            continue
        path = ("jobs", name)
        we_stand_in = ours[name].get("type") == "external"
        they_stand_in = theirs[name].get("type") == "external"
        if we_stand_in and not they_stand_in:
            apart.add(name)
            yield TreeEdit(path, ours[name], theirs[name], conflict=False)
        elif they_stand_in and not we_stand_in:
            apart.add(name)
        elif name not in known:
            apart.add(name)
            yield from _without_base(sides, path, ours[name], theirs[name])
    for edit in sides.edits():
        if edit.path[0] != "jobs":
            yield from _outside_jobs(sides, edit, complete)
        elif edit.path[1] not in apart and (complete or edit.path[1] in theirs):
            yield from _within_job(sides, edit)


def _within_job(sides: MergeSides, edit: TreeEdit) -> Iterator[TreeEdit]:
    """An export may come without its code, or with a guess in place of what it could not read."""
    record = record_of(edit.path)
    ours, theirs = (value_at(tree, record) or {} for tree in (sides.our_tree, sides.their_tree))
    about_code = edit.path[len(record) :] in (("code",), ("script",))
    lacks_code = "code" not in theirs and "nodes" not in theirs
    loses_code = about_code and lacks_code and theirs.get("type") == ours.get("type")
    guesses = _guessed(sides.their_tree, edit.path) and not _guessed(sides.base_tree, edit.path)
    yield edit._replace(conflict=edit.conflict or loses_code or guesses)


def _outside_jobs(sides: MergeSides, edit: TreeEdit, complete: bool) -> Iterator[TreeEdit]:
    path = edit.path
    if edit.theirs is None and len(path) <= 2 and path[0] != "defaults" and not complete:
        return
    if path[0] in ("name", "timezone"):  # another zone would move every job
        return
    if value_at(sides.base_tree, path) is not None or value_at(sides.base_tree, path[:2]):
        yield edit
    elif path[:2] == ("defaults", "params") and "defaults" in sides.base_tree:
        yield edit  # the first that the scripts share
    elif path[0] in _OURS_TO_SET:
        is_new = edit.ours is None and (len(path) > 1 or not sides.our_tree["jobs"])
        if is_new and (path[0] != "defaults" or not sides.our_tree["jobs"]):
            yield edit
    elif isinstance(edit.ours, dict) and isinstance(edit.theirs, dict):
        for inner in compare_trees(path, edit.ours, edit.ours, edit.theirs):
            if inner.theirs is not None:
                yield inner
    else:
        yield edit._replace(conflict=False)


def _without_base(
    sides: MergeSides, path: TreePath, ours: Tree, theirs: Tree
) -> Iterator[TreeEdit]:
    """For a job that was never imported here, nothing tells who changed what.

    What the source sets is taken. What only the workspace has is kept: without a word if exports
    often lack it, and otherwise as a conflict.
    """
    inherited = sides.theirs.defaults.to_dict() if sides.theirs.defaults else {}
    for edit in compare_trees(path, ours, ours, {**inherited, **theirs}):
        record = record_of(edit.path)
        key = edit.path[len(record)] if edit.path != record else ""
        if key in BOOKKEEPING:
            yield edit._replace(conflict=edit.theirs is None or key == "guessed")
        elif _guessed(sides.their_tree, edit.path) or sides.means_the_same(edit.path):
            continue
        elif edit.theirs is not None:
            yield edit
        elif key not in _LOCAL:
            yield edit._replace(conflict=True)


def _guessed(tree: Tree, path: TreePath) -> bool:
    return len(path) > 2 and value_at(tree, (*path[:2], "guessed", path[2])) is not None

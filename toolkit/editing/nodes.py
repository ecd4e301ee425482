"""Editing the nodes of a pipeline, and where jobs and nodes stand on the canvas."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from toolkit.editing.entries import AnyStep, update_script
from toolkit.editing.jobs import replacing, require_free, update_job
from toolkit.model import Job, Node, ToolkitError, Workspace
from toolkit.model.errors import quote, suggest
from toolkit.model.job import CODE_TYPES, JAR_TYPES, SUBMISSION_KEYS
from toolkit.platforms.pipelines import with_node_renamed
from toolkit.text.messages import Message

_WORK = ("type", "code", "script", *SUBMISSION_KEYS)


def add_node(ws: Workspace, job: str, name: str, keys: Mapping[str, Any]) -> Workspace:
    holder = ws.job(job)
    nodes: dict[str, Any] = dict(holder.nodes)
    moved: dict[str, None] = {}
    if not nodes and has_own_work(holder):
        moved = dict.fromkeys(_WORK)
        imported = {
            part: fields for part, fields in holder.vendor.items() if part in ("node", *moved)
        }
        work = holder.inherited | holder.set_fields()
        nodes[job] = {key: work.get(key) for key in moved} | {"vendor": imported or None}
    elif not nodes and holder.type in (*CODE_TYPES, "dummy"):
        moved = {"type": None}
    require_free("node", name, nodes, ("jobs", job))
    return update_job(ws, job, {**moved, "nodes": {**nodes, name: keys}})


def has_own_work(job: Job) -> bool:
    return job.type in JAR_TYPES or any(getattr(job, key) for key in _WORK if key != "type")


def update_node(ws: Workspace, job: str, name: str, keys: Mapping[str, Any]) -> Workspace:
    nodes = _nodes_with(ws, job, name)
    return update_job(ws, job, {"nodes": {**nodes, name: replacing(nodes[name], keys)}})


def rename_node(ws: Workspace, job: str, name: str, new_name: str) -> Workspace:
    nodes = _nodes_with(ws, job, name)
    if new_name == name:
        return ws
    require_free("node", new_name, nodes, ("jobs", job))
    reword = partial(with_node_renamed, ws, name=name, new_name=new_name)
    renamed = {
        new_name if key == name else key: _reworded(node, reword).set_fields()
        | _edges(node, {name: new_name}, reword)
        for key, node in nodes.items()
    }
    keys: dict[str, Any] = {"nodes": renamed}
    if (params := _reworded(ws.jobs[job], reword).params) != ws.jobs[job].params:
        keys["params"] = params
    edited = update_job(ws, job, keys)
    for path in {node.script for node in nodes.values() if node.script}:
        if (code := reword(ws.origin.files[path])) != ws.origin.files[path]:
            _require_unshared(ws, job, name, path)
            edited = update_script(edited, path, code)
    return edited


def remove_node(ws: Workspace, job: str, name: str, *others: str) -> Workspace:
    nodes = _nodes_with(ws, job, name, *others)
    gone = dict.fromkeys((name, *others))
    kept = {
        key: node.set_fields() | _edges(node, gone, str)
        for key, node in nodes.items()
        if key not in gone
    }
    return update_job(ws, job, {"nodes": kept or None})


def arrange(ws: Workspace, positions: Mapping[str, Any] | None, job: str | None) -> Workspace:
    steps = ws.jobs if job is None else ws.job(job).nodes
    if positions is None:
        positions = {name: None for name, step in steps.items() if step.position}
    if not isinstance(positions, Mapping):
        raise ToolkitError(
            Message("not-positions", "{positions} are not positions", positions=quote(positions)),
            'write {"name": (x, y)}',
        )
    for name in positions:
        if job is None:
            ws.job(name)
        else:
            _nodes_with(ws, job, name)
    placed = {
        **steps,
        **{name: replacing(steps[name], {"position": at}) for name, at in positions.items()},
    }
    if job is None:
        return ws.replace(jobs=placed)
    return update_job(ws, job, {"nodes": placed or None})


def _nodes_with(ws: Workspace, job: str, *names: str) -> Mapping[str, Node]:
    nodes = ws.job(job).nodes
    for name in names:
        if not isinstance(name, str) or name not in nodes:
            raise ToolkitError(
                Message("unknown-node", "there is no node {name}", name=quote(name)),
                suggest(name, nodes),
                path=("jobs", job),
            )
    return nodes


def _require_unshared(ws: Workspace, job: str, name: str, path: str) -> None:
    for label, other in ws.jobs.items():
        if label != job and any(step.script == path for step in (other, *other.nodes.values())):
            problem = Message(
                "shared-script",
                "{path} reads the node {name}, and {label} runs that script too",
                path=quote(path),
                name=quote(name),
                label=quote(label),
            )
            raise ToolkitError(
                problem, "give one of the two jobs a script of its own", path=("jobs", job)
            )


def _edges(
    node: Node, names: Mapping[str, str | None], reword: Callable[[str], str]
) -> dict[str, Any]:
    """A node's edges, with each of `names` renamed or, for None, dropped."""
    after = [new for old in node.after if (new := names.get(old, old)) is not None]
    when = {
        new: reword(text)
        for old, text in node.when.items()
        if (new := names.get(old, old)) is not None
    }
    return {"after": after or None, "when": when or None}


def _reworded(step: AnyStep, reword: Callable[[str], str]) -> AnyStep:
    keys: dict[str, Any] = {
        "params": {name: reword(value) for name, value in step.params.items()} or None
    }
    keys |= {
        key: reword(text) for key in ("code", "jar", "arguments") if (text := getattr(step, key))
    }
    if step.program_parameters:
        keys["program_parameters"] = {
            name: reword(value) for name, value in step.program_parameters.items()
        }
    if step.loop and step.loop.over:
        keys["loop"] = step.loop.replace(over=reword(step.loop.over))
    return step.replace(**keys)

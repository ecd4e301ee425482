"""The side file: the secrets that an import took out of a workspace, by their references.

It lies in a hidden folder beside the workspace file. The folder tells git to ignore all of it, and
only its owner may read it. It is read when a secret is needed, not when the workspace is loaded.
"""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from toolkit.formats.io import disk
from toolkit.model import ToolkitError, Workspace
from toolkit.text.messages import Message
from toolkit.text.secrets import is_secret_value, references_in

SECRETS_FOLDER = ".toolkit-secrets"


def side_file(workspace_file: Path) -> Path:
    """Where the secrets of a workspace file are kept."""
    return workspace_file.parent / SECRETS_FOLDER / f"{workspace_file.name}.json"


def secret_values(ws: Workspace) -> dict[str, str]:
    """Each secret that is at hand, by its reference. Those of linked workspaces are included."""
    values: dict[str, str] = {}
    for each in (*ws.origin.linked.values(), ws):
        values |= _own_values(each)
    return values


def known_secrets(ws: Workspace) -> tuple[str, ...]:
    """The values to mask wherever they turn up: imported secrets, and parameters named as such."""
    named = (
        value
        for params in _parameters(ws)
        for name, value in params.items()
        if is_secret_value(name, value)
    )
    return tuple(dict.fromkeys((*secret_values(ws).values(), *named)))


def require_readable_secrets(ws: Workspace) -> None:
    """Raise the error of a side file that is there, and cannot be read."""
    for each in (ws, *ws.origin.linked.values()):
        if file := _workspace_file(each):
            _read(side_file(file))


def missing_secret(reference: str) -> Message:
    """Why code that holds this reference cannot be run or exported."""
    return Message(
        "missing-secret",
        "{reference} stands for a secret that cannot be read from the folder {folder} beside "
        "the workspace",
        reference=reference,
        folder=SECRETS_FOLDER,
    )


def save_secrets(ws: Workspace, path: Path) -> None:
    """Give the workspace file at `path` the secrets that `ws` refers to.

    No entry is ever removed, because an earlier version of a job may refer to it.
    """
    if path == _workspace_file(ws):
        _add(side_file(path), _referred_to(ws, ws.origin.secrets))
        return
    _add(side_file(path), _referred_to(ws, _own_values(ws)))
    if path.parent != ws.origin.folder:
        for key, linked in ws.origin.linked.items():
            if not key.startswith(("..", "/")):  # it is copied along
                _add(side_file(path.parent / key), _referred_to(linked, _own_values(linked)))


def _parameters(ws: Workspace) -> Iterator[Mapping[str, str]]:
    for each in (ws, *ws.origin.linked.values()):
        yield each.variables
        yield from (workflow.params for workflow in each.workflows.values())
        for job in each.jobs.values():
            for step in (job, *job.nodes.values()):
                yield step.params
                yield step.program_parameters


def _workspace_file(ws: Workspace) -> Path | None:
    origin = ws.origin
    return origin.folder / origin.file if origin.folder and origin.file else None


def _own_values(ws: Workspace) -> dict[str, str]:
    file = _workspace_file(ws)
    try:
        saved = _read(side_file(file)) if file else {}
    except ToolkitError:  # another user's file, or a damaged one: its secrets are missing
        saved = {}
    return saved | ws.origin.secrets


def _referred_to(ws: Workspace, values: Mapping[str, str]) -> dict[str, str]:
    if not values:
        return {}
    references = references_in(f"{ws.to_dict()}{dict(ws.origin.files)}")
    return {reference: values[reference] for reference in references if reference in values}


def _read(file: Path) -> dict[str, str]:
    line = None
    try:
        values = json.loads(file.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, RecursionError) as error:
        values = None
        line = getattr(error, "lineno", None)
    if not isinstance(values, dict):
        problem = Message("unreadable-secrets", "the secrets in this file cannot be read")
        remedy = "make it a JSON mapping, with no comment and no comma after the last item"
        if not os.access(file, os.R_OK):
            remedy = "check its permissions"
        raise ToolkitError(problem, remedy, file=str(file), line=line)
    return {reference: str(value) for reference, value in values.items()}


def _add(file: Path, values: Mapping[str, str]) -> None:
    if not values:
        return
    saved = _read(file)
    if values.items() <= saved.items():
        return
    with disk.replacing(file.with_name(".gitignore")) as scratch:
        scratch.write_text("*\n")
    with disk.replacing(file) as scratch:
        scratch.touch(mode=0o600)
        scratch.write_text(json.dumps({**saved, **values}, indent=2) + "\n")

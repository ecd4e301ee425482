"""Writes the vendor's zip. What it cannot express is found by importing the files again."""

import json
import zipfile
from collections.abc import Iterable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path, PurePosixPath

from toolkit.editing.diff import Change, differences, shown
from toolkit.formats.io.disk import read_bytes, rejecting_os_errors, replacing
from toolkit.formats.secrets import (
    known_secrets,
    missing_secret,
    require_readable_secrets,
    secret_values,
)
from toolkit.formats.vendors.bundle import Bundle
from toolkit.formats.vendors.draft import masked_notice
from toolkit.formats.vendors.fields import Fields
from toolkit.formats.vendors.importing import import_documents
from toolkit.formats.vendors.protocol import Package
from toolkit.formats.vendors.registry import formats
from toolkit.formats.vendors.secret_references import with_secrets
from toolkit.formats.workspace.reader import new_origin
from toolkit.model import Notice, ToolkitError, Workspace
from toolkit.model.errors import describe_path
from toolkit.platforms import platform_of
from toolkit.text.formatting import counted
from toolkit.text.messages import Message
from toolkit.text.secrets import references_in

MAX_SHOWN = 50

_MARK = {"written_by": "schedule-toolkit"}
_MAX_COMMENT_BYTES = 65_535
_LOCAL_KEYS = ("samples",)
"""Keys that an import sets by itself, and that say nothing about the service."""
_REMOVED = "REMOVED_SECRET"
"""What imports of format 1 put in the place of a secret, which they did not keep."""


class Exported(list[Notice]):
    """The notices of an export: what its format could not express, or the service would reject.

    Args:
        notices: The list's items.
        path: The zip.
        project: The DataWorks project whose name the outputs bear.
        secrets: How many imported secrets the zip holds in plain text.
    """

    def __init__(
        self, notices: Iterable[Notice], path: Path, project: str | None, secrets: int
    ) -> None:
        super().__init__(notices)
        self.path = path
        self.project = project
        self.secrets = secrets

    @property
    def rejected(self) -> bool:
        """Whether the service is known to reject something in the zip."""
        return any(notice.kind == "invalid" for notice in self)

    def __repr__(self) -> str:
        lines = ["Exported, except for:" if self else "Exported whole."]
        if self.rejected:
            lines = ["Exported, but the service would reject it:"]
        sentences = list(_folded(self))
        lines += [f"- {sentence}" for sentence in sentences[:MAX_SHOWN]]
        if len(sentences) > MAX_SHOWN:
            lines.append(f"... and {len(sentences) - MAX_SHOWN:,} more")
        if self.secrets:
            lines.append(
                "The zip holds passwords or keys in plain text: do not commit or share it."
            )
        lines.append(
            "No live service has accepted these files yet: import them into a development "
            "workspace first."
        )
        return "\n".join(lines)


def _folded(notices: Iterable[Notice]) -> Iterator[str]:
    """A key that is lost in several jobs or entries gets one line."""
    groups: dict[object, list[Notice]] = {}
    for notice in notices:
        is_loss = notice.code == "key-not-exported"
        key = str(notice.message.fields["key"]).partition(".")[0] if is_loss else ""
        groups.setdefault((key, bool(notice.job)) if is_loss else notice, []).append(notice)
    for first, *others in groups.values():
        if not others:
            yield first.describe()
            continue
        key = str(first.message.fields["key"]).partition(".")[0]
        jobs = {notice.job for notice in (first, *others)}
        count = counted(len(jobs), "job") if first.job else f"{len(others) + 1:,} entries"
        yield f"the format has no place for {key} ({count})"


def export_workspace(
    workspace: Workspace, path: Path, *, project: str | None, overwrite: bool
) -> Exported:
    if all(job.type == "external" for job in workspace.jobs.values()):
        problem = Message("nothing-to-export", "the workspace has no job to export")
        raise ToolkitError(problem, "add one first")
    if not overwrite:
        _require_no_other_file(path)
    vendor = formats()[workspace.platform]
    package = vendor.write(workspace, project)
    label = _label(package)
    files = _encoded(package.files, vendor.JSON_INDENT)
    losses = list(_losses(package, files, label, path))
    secrets = _secrets_in(workspace, files)
    if secrets:
        files = _encoded(with_secrets(package.files, secrets), vendor.JSON_INDENT)
    with replacing(path) as scratch:
        scratch.touch(mode=0o600 if secrets else 0o666)
        scratch.write_bytes(_zipped(files, label))
    notices = [
        *_rejections(package.workspace),
        *vendor.limits(sum(map(len, files.values()))),
        *package.notices,
        *_open_guesses(workspace),
        *losses,
    ]
    known = {value: value for value in known_secrets(workspace)}
    masked = dict.fromkeys(masked_notice(notice, known) for notice in notices)
    return Exported(masked, path, package.project, len(secrets))


def _require_no_other_file(path: Path) -> None:
    with rejecting_os_errors("write", path):
        present = read_bytes(path) if path.exists() else b""
    if present and json.dumps(_MARK).encode()[:-1] not in present[-_MAX_COMMENT_BYTES:]:
        problem = Message(
            "file-exists",
            "{path!r} already exists, and is no earlier export of the toolkit",
            path=str(path),
        )
        raise ToolkitError(problem, "choose another name, or pass overwrite=True")


def _label(package: Package) -> str:
    """The zip's comment, which no service reads: the names that the files have no place for."""
    workspace = package.workspace
    short = {**_MARK, "name": workspace.name, "timezone": workspace.timezone, **package.label}
    names = {
        "resource_groups": list(workspace.resource_groups),
        "connections": list(workspace.connections),
    }
    whole = json.dumps(short | names)
    return whole if len(whole) <= _MAX_COMMENT_BYTES else json.dumps(short)


def _encoded(files: dict[str, str | Fields], indent: int | None) -> dict[str, bytes]:
    encoded = {}
    for name, content in files.items():
        if not isinstance(content, str):
            content = json.dumps(content, ensure_ascii=False, indent=indent)
        encoded[name] = content.encode(errors="replace")
    return encoded


def _secrets_in(workspace: Workspace, files: dict[str, bytes]) -> dict[str, str]:
    """The value of each reference in the files. Without one, there is no export."""
    references = [each for content in files.values() for each in references_in(content.decode())]
    values = secret_values(workspace) if references else {}
    for reference in references:
        if reference not in values:
            require_readable_secrets(workspace)
            holders = (
                name
                for name, job in workspace.jobs.items()
                if reference in f"{job.to_dict()}{_code_of(workspace, name)}"
            )
            raise ToolkitError(
                missing_secret(reference),
                "import the vendor's export again, or copy that folder from whoever imported it; "
                "if you renamed the workspace file, rename its file in that folder too",
                path=next((("jobs", name) for name in holders), ()),
            )
    return {reference: values[reference] for reference in references}


def _code_of(workspace: Workspace, name: str) -> str:
    job = workspace.jobs[name]
    return "\n".join(workspace.code_of(step) for step in (job, *job.nodes.values()))


def _zipped(files: dict[str, bytes], label: str) -> bytes:
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = label.encode()
        for name, content in files.items():
            member = zipfile.ZipInfo(name)  # its date is fixed, so equal workspaces give equal zips
            member.external_attr = 0o644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _rejections(workspace: Workspace) -> Iterator[Notice]:
    """The lint errors of the jobs that are exported."""
    for error in platform_of(workspace).scheduling.console_limits(workspace):
        if error.path[:1] == ("jobs",):
            message = Message(
                error.code,
                "{place}: {problem}; {remedy}",
                place=describe_path(error.path[2:]) or "name",
                problem=error.problem,
                remedy=error.remedy,
            )
            yield Notice("invalid", str(error.path[1]), message)
    for name, job in workspace.jobs.items():
        if _REMOVED in _code_of(workspace, name) or _REMOVED in f"{job.params}{job.vendor}":
            template = "it holds {mark} where its import had a secret: import it again"
            yield Notice("invalid", name, Message("removed-secret", template, mark=_REMOVED))


def _open_guesses(workspace: Workspace) -> Iterator[Notice]:
    for name, job in workspace.jobs.items():
        if job.type == "external":
            continue
        for key, sentence in job.guessed.items():
            template = "{key} was guessed at import, and is not settled: {guess}"
            yield Notice("guessed", name, Message("open-guess", template, key=key, guess=sentence))


def _losses(package: Package, files: dict[str, bytes], label: str, path: Path) -> Iterator[Notice]:
    bundle = Bundle(path.stem, label=label)
    for name, content in files.items():
        if "/." not in name:
            bundle.members[PurePosixPath(name)] = partial(bytes, content)
    origin = new_origin(path.parent, ())
    returned = import_documents(bundle, list(bundle.documents()), origin, move_secrets=False)
    for change in differences(package.workspace, returned):
        if change.kind == "added" and not change.key:
            template = "it is named as an upstream, and must exist in the service"
            yield Notice("external", change.job, Message("external-upstream", template))
        elif not _is_local(package.workspace, change) and not package.is_expected(change):
            yield Notice("left out", change.job, _describe(change))


def _is_local(workspace: Workspace, change: Change) -> bool:
    """Whether a difference is only that an import knows no slots, sets a key by itself, or lacks a
    table of which nothing but the name is known.
    """
    section, _, name = change.key.partition(".")
    if not change.job and section == "resource_groups" and name in workspace.resource_groups:
        return workspace.resource_groups[name].slots is None
    only_named = section == "tables" and change.kind == "removed" and not change.before
    return not change.job and (only_named or change.key in _LOCAL_KEYS)


def _describe(change: Change) -> Message:
    if not change.key:
        return Message("job-not-exported", "the format has no place for this job")
    fields = {"key": change.key, "before": shown(change.before), "after": shown(change.after)}
    is_group = not change.job and change.key.startswith("resource_groups.")
    if change.kind == "removed" or (is_group and change.before):
        return Message("key-not-exported", "the format has no place for {key}: {before}", **fields)
    if change.before:
        return Message("key-changed", "{key} is written as {after}, not {before}", **fields)
    return Message("key-changed", "{key} is written as {after}", **fields)

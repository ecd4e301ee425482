"""The files of an export, whether it is one file, a folder or a zip.

Nothing is ever unpacked onto the disk.
"""

import json
import os
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, TypeVar

from toolkit.formats.io.disk import (
    MB,
    decode,
    read_bytes,
    real_path,
    reject_large,
    rejecting_os_errors,
    within,
)
from toolkit.formats.yaml.reader import MAX_DEPTH, MAX_VALUES, count_values, read_yaml
from toolkit.model import Notice, ToolkitError
from toolkit.text.messages import Message

T = TypeVar("T")
Progress = Callable[[int, int], None]

MAX_MEMBERS = 100_000
MAX_UNZIPPED_BYTES = 256 * MB
_JOB_SUFFIXES = (".job", ".script", ".flow", ".schedule.json", ".spec.json")
_UTF8_FLAG = 0x800
DOCUMENT_SUFFIXES = (".json", ".yaml", ".yml", ".flow", ".job", ".script")


class Document(NamedTuple):
    path: PurePosixPath
    keys: dict[str, Any]


@dataclass
class Bundle:
    name: str
    members: dict[PurePosixPath, Callable[[], bytes]] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    label: str = ""
    """A zip's comment, where our exports keep what names the workspace."""
    size_read: int = 0
    progress: Progress | None = None
    """Told how many hundredths of the import are done."""

    def counted(self, items: Collection[T], first: int, last: int) -> Iterator[T]:
        """The items of a pass that takes the import from `first` to `last` hundredths."""
        for place, item in enumerate(items):
            if self.progress:
                self.progress(first + (last - first) * place // len(items), 100)
            yield item

    def text(self, path: PurePosixPath) -> str | None:
        """A member's text. None, with a notice, if it cannot be read."""
        try:
            content = self.members[path]()
            self.size_read += len(content)
            text = decode(content, "")
        except ToolkitError as error:
            self.leave_out(
                Message("unreadable-file", "{path}: {error}", path=str(path), error=str(error))
            )
            return None
        _reject_large_export(self.size_read)
        return text

    def documents(self, suffixes: tuple[str, ...] = DOCUMENT_SUFFIXES) -> Iterator[Document]:
        for path in self.counted(self.members, 0, 40):
            if path.suffix.lower() not in suffixes or self._is_code(path):
                continue
            text = self.text(path)
            try:
                keys = read_document(text, path.name) if text else None
            except ToolkitError as error:  # its problem may quote a password
                self.leave_out(
                    Message(
                        "invalid-document",
                        "{path}: it is not valid JSON or YAML (line {line}); {remedy}",
                        path=str(path),
                        line=error.line or 1,
                        remedy=error.remedy,
                    )
                )
                continue
            if isinstance(keys, dict):
                yield Document(path, keys)
            elif text == "" or (text is not None and path.name.lower().endswith(_JOB_SUFFIXES)):
                self.leave_out(Message("invalid-document", "{path}: it is empty", path=str(path)))

    def leave_out(self, message: Message) -> None:
        self.notices.append(Notice("left out", "", message))

    def _is_code(self, path: PurePosixPath) -> bool:
        """Whether a file is the code beside a job's settings, which may be JSON too."""
        job = path.parent.name
        settings = (f"{job}.schedule.json", f"{job}.spec.json")
        is_namesake = bool(job) and path.name.startswith(f"{job}.") and path.name not in settings
        return is_namesake and any(path.with_name(name) in self.members for name in settings)


def read_document(text: str, file: str) -> Any:
    """JSON keeps its numbers; any other text is read as YAML."""
    if file.lower().endswith((".yaml", ".yml")) or not text.lstrip().startswith(("{", "[")):
        return read_yaml(text, file)
    try:
        keys = json.loads(text, strict=False)
        is_small = len(text) <= MAX_VALUES and text.count("{") + text.count("[") < MAX_DEPTH
        if is_small or count_values(keys, MAX_VALUES) <= MAX_VALUES:
            return keys
    except json.JSONDecodeError as error:
        raise ToolkitError(
            Message("invalid-json", "this is not valid JSON ({msg})", msg=error.msg),
            _json_remedy(error),
            file=file,
            line=error.lineno,
        ) from None
    except (RecursionError, ValueError):
        pass
    problem = Message(
        "too-deep",
        "this is nested more than {limit} levels deep, or holds too many or too long values",
        limit=MAX_DEPTH,
    )
    raise ToolkitError(problem, "export it again, in parts", file=file)


def _json_remedy(error: json.JSONDecodeError) -> str:
    around = error.doc[: error.pos].rstrip()[-1:] + error.doc[error.pos : error.pos + 200]
    if re.match(r".?,\s*[]}]", around):
        return "remove the comma after the last item"
    if error.doc.startswith(("//", "/*", "#"), error.pos):
        return "remove the comment: JSON has none"
    return "export it again, or correct it there"


def folder_bundle(folder: Path, allowed: tuple[Path, ...], *, deep: bool = True) -> Bundle:
    bundle = Bundle(folder.name)
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if deep and not _is_hidden(name))
        for name in sorted(name for name in (*files, *folders) if not _is_hidden(name)):
            path = Path(parent, name)
            inner = PurePosixPath(path.relative_to(folder).as_posix())
            if name not in folders:
                bundle.members[inner] = partial(_read_within, path, (folder, *allowed))
            elif path.is_symlink():
                bundle.leave_out(
                    Message(
                        "linked-folder",
                        "{path}: links to folders are not followed",
                        path=str(inner),
                    )
                )
        _reject_many(len(bundle.members))
    return bundle


def _read_within(path: Path, places: tuple[Path, ...]) -> bytes:
    if path.is_symlink() and not within(real_path(path), places):
        raise ToolkitError(
            Message("path-outside-folder", "this link leads outside the folder"),
            "name its target in allow=[...]",
        )
    return read_bytes(path)


def zip_bundle(path: Path, content: bytes) -> Bundle:
    # Members are counted by their mark, before any memory is spent on them.
    _reject_many(content.count(b"PK\x01\x02"))
    try:
        with rejecting_os_errors("read", path):
            archive = zipfile.ZipFile(BytesIO(content))
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise ToolkitError(
            Message("damaged-zip", "this zip is damaged"), "export it again", file=str(path)
        ) from None
    _reject_large_export(sum(member.file_size for member in archive.infolist()))
    bundle = Bundle(path.stem, label=archive.comment.decode(errors="replace"))
    for member in archive.infolist():
        inner = PurePosixPath(_member_name(member).replace("\\", "/"))
        if inner.is_absolute() or ".." in inner.parts or stat.S_ISLNK(member.external_attr >> 16):
            bundle.leave_out(
                Message(
                    "path-outside-zip",
                    "{path}: it is a link, or its path leads outside the zip",
                    path=str(inner),
                )
            )
        elif (
            inner.name
            and not member.filename.endswith("/")
            and not any(map(_is_hidden, inner.parts))
        ):
            reject_large(inner.name, member.file_size)
            bundle.members[inner] = partial(_unzip, archive, member)
    return bundle


def _member_name(member: zipfile.ZipInfo) -> str:
    """Windows and macOS pack names in their own encoding without saying so."""
    if member.flag_bits & _UTF8_FLAG or member.filename.isascii():
        return member.filename
    try:
        return decode(member.filename.encode("cp437"), "")
    except (ToolkitError, UnicodeError):
        return member.filename


def _unzip(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.flag_bits & 1 or member.compress_type not in (
        zipfile.ZIP_STORED,
        zipfile.ZIP_DEFLATED,
    ):
        raise ToolkitError(
            Message("encrypted-zip", "it is encrypted, or packed in an unusual way"),
            "unpack the zip and import the folder",
        )
    try:
        with archive.open(member) as opened:
            return opened.read(member.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError):
        raise ToolkitError(Message("damaged-zip", "it is damaged"), "export it again") from None


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _reject_many(members: int) -> None:
    if members > MAX_MEMBERS:
        raise ToolkitError(
            Message(
                "too-many-files", "the export holds more than {limit:,} files", limit=MAX_MEMBERS
            ),
            "import it in parts",
        )


def _reject_large_export(size: int) -> None:
    if size > MAX_UNZIPPED_BYTES:
        raise ToolkitError(
            Message(
                "unpacks-too-large",
                "the export unpacks to more than {limit} MB",
                limit=MAX_UNZIPPED_BYTES // MB,
            ),
            "import it in parts",
        )

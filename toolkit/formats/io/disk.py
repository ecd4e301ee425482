"""Where a workspace's paths may lead, and how a file is read and replaced."""

import codecs
import hashlib
import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes

from toolkit.model.errors import ToolkitError, quote, suggest
from toolkit.model.workspace import Workspace
from toolkit.text.messages import Message

MB = 1 << 20
MAX_FILE_BYTES = 64 * MB
_MAX_NAME_BYTES = 255
STORE_NAME = "toolkit.duckdb"
"""The store of the workspace files in a folder."""

PathLike = str | os.PathLike[str]


def real_path(path: object) -> Path:
    """The absolute path, with its symbolic links followed."""
    found = None
    with suppress(ValueError, RuntimeError, TypeError):
        if isinstance(path, str | os.PathLike) and os.fspath(path):
            found = Path(os.path.realpath(Path(path).expanduser()))
    if found is not None:
        _require_short_names(found)
        return found
    raise ToolkitError(
        Message("not-a-path", "{path} is not a path", path=quote(path)),
        "name a file, such as 'shop.yaml'",
    )


def _require_short_names(path: Path) -> None:
    for encoded in os.fsencode(path).split(os.fsencode(os.sep)):
        if len(encoded) > _MAX_NAME_BYTES:
            name = quote(os.fsdecode(encoded))
            problem = Message("name-too-long", "the name {name} is too long", name=name)
            raise ToolkitError(problem, f"use at most {_MAX_NAME_BYTES} bytes")


def within(path: Path, places: Iterable[Path]) -> bool:
    return any(path.is_relative_to(place) for place in places)


def confined_path(workspace: Workspace, written: str) -> Path:
    """Where a path in the workspace leads, which must be in its folder or an allowed place."""
    folder = workspace.origin.folder or Path.cwd()
    path = real_path(folder / written.replace("\\", "/"))
    if str(path).startswith(f"{folder}{os.sep}"):  # the usual case, and much the quickest test
        return path
    if not within(path, (real_path(folder), *workspace.origin.allowed)):
        remedy = f"move it there, or load the workspace with allow=[{str(path.parent)!r}]"
        raise ToolkitError(
            Message(
                "path-outside-folder",
                "{written} leads outside the workspace's folder",
                written=quote(written),
            ),
            remedy,
        )
    return path


@contextmanager
def rejecting_os_errors(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = Message(
            "os-error",
            "cannot {verb} {path!r}: {strerror}",
            verb=verb,
            path=str(path),
            strerror=error.strerror or error,
        )
        raise ToolkitError(problem, "check the path, its permissions and the free space") from None


def read_bytes(path: Path) -> bytes:
    with rejecting_os_errors("read", path):
        try:
            status = path.stat()
        except (FileNotFoundError, NotADirectoryError):
            raise _no_such_file(path) from None
        if not stat.S_ISREG(status.st_mode):
            sentence = "{path!r} is not an ordinary file"
            problem = Message("not-a-regular-file", sentence, path=str(path))
            raise ToolkitError(problem, "name a file")
        reject_large(path.name, status.st_size)
        return path.read_bytes()


def _no_such_file(path: Path) -> ToolkitError:
    beside = sorted(entry.name for entry in path.parent.glob("*") if entry.suffix == path.suffix)
    problem = Message("no-such-file", "there is no file {path!r}", path=str(path))
    return ToolkitError(problem, suggest(path.name, beside) if beside else "check the path")


def reject_large(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ToolkitError(
            Message("file-too-large", "{name!r} holds {size:,.0f} MB", name=name, size=size / MB),
            f"split it: the limit is {MAX_FILE_BYTES // MB} MB",
        )


def _best_match(content: bytes) -> CharsetMatch | None:
    """The first encoding in which all of the bytes are valid.

    The library's judging of prose is turned off, since it takes code and CSV for noise.
    """
    return from_bytes(
        content,
        cp_isolation=["utf_8", "gb18030", "utf_16"],
        preemptive_behaviour=False,
        threshold=100,
        steps=1,
        chunk_size=1,
    ).best()


def is_text(content: bytes) -> bool:
    return _best_match(content) is not None


def decode(content: bytes, name: str) -> str:
    """A file's text, with Unix line ends."""
    match = _best_match(content)
    if match is None:
        problem = Message("bad-encoding", "this is not text in UTF-8, GBK or UTF-16")
        raise ToolkitError(problem, "save the file as UTF-8", file=name)
    return unix_lines(str(match))


def unix_lines(text: str) -> str:
    if "\r" not in text:  # a search is far quicker than a replacement
        return text
    return text.replace("\r\n", "\n").replace("\r", "\n")


def encode_like(text: str, model: bytes) -> bytes:
    """A text in the encoding and with the line ends of another file, if it reads back from them."""
    match = _best_match(model)
    if match and "\r\n" in str(match):
        text = text.replace("\n", "\r\n")
    try:
        if match is None:
            return text.encode()
        content = text.encode("utf_8_sig" if model.startswith(codecs.BOM_UTF8) else match.encoding)
        return content if str(_best_match(content)) == text else text.encode()
    except UnicodeEncodeError as error:
        problem = Message(
            "broken-character",
            "{character} is not a character that a file can hold",
            character=quote(text[error.start]),
        )
        raise ToolkitError(problem, "remove it; nothing was written") from None


def read_text(path: Path) -> str:
    return decode(read_bytes(path), str(path))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that takes the place of `path` in one step, once it is written whole."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.tmp")
    with rejecting_os_errors("write", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if path.exists():
                shutil.copymode(path, scratch)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)

"""YAML as mappings, lists and text.

It follows the C parser's events, so that no depth of nesting can overflow it.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from toolkit.model.errors import ToolkitError, quote
from toolkit.text.messages import Message

MAX_DEPTH = 50
MAX_VALUES = 5_000_000
MAX_ALIASED = 1_000_000

_NOTHING = frozenset(("", "~", "null", "Null", "NULL"))
_EXPRESSION = re.compile(r"(?<!\S)#\{.*")
_MERGE_MARKER = re.compile(r"^<{7} ", re.MULTILINE)
_KEY_REMEDIES = (
    ("\xa0", "this line holds a no-break space: type a plain one"),
    (r"：", "write the colon after a key as ': ', not as the full-width '：'"),
)
"""For mistakes that make a key part of a text, so that YAML stops only at the next line."""
_SLASH_COMMENT = (r"^\s*(?://|/\*)", "remove the comment: JSON has none, and YAML's begin with #")
_SYNTAX_REMEDIES = (
    (r"^ *\t|[:-]\t", "indent with spaces, not tabs"),
    (r"[\s\[{,]#\{", "YAML takes an unquoted #{...} for a comment: put the value in quotes"),
    (
        r"[\[{].*\$[\[{]",
        "inside {...} or [...], put a value such as '$[hh24]' or '${yyyymmdd}' in quotes",
    ),
    (r"[:-] +[*@%`&]", "put a value that begins with * @ % & or ` in quotes"),
    (r'".*\\', "a backslash is special between double quotes: use single quotes"),
    (r"^```", "remove the lines of ``` around the text"),
    _SLASH_COMMENT,
    *_KEY_REMEDIES,
    (r"^[^{]*: .*: ", "put a value that holds ': ' in quotes"),
)


class _Scalar(NamedTuple):
    start: int
    end: int
    key_column: int | None
    """Set where the scalar is an unquoted value, which a line indented deeper than this would
    continue.
    """


def events(text: str) -> Iterator[Any]:
    return iter(yaml.CBaseLoader(text).get_event, None)


def count_values(value: object, most: int, depth: int = 0) -> int:
    """How many values `value` stands for, up to just past `most`. Deep nesting is an error."""
    level = [value]
    count = 0
    while level and count <= most:
        if (depth := depth + 1) > MAX_DEPTH + 1:
            raise _too_deep()
        below: list[object] = []
        for item in level:
            count += 1 + (len(item) // 100 if isinstance(item, str) else 0)
            if isinstance(item, dict | list | tuple):
                below += item.values() if isinstance(item, dict) else item
                if count + len(below) > most:
                    return most + 1
        level = below
    return count


def _too_deep() -> ToolkitError:
    return ToolkitError(
        Message("too-deep", "this is nested more than {limit} levels deep", limit=MAX_DEPTH),
        "flatten it",
    )


def read_yaml(text: str, file: str) -> Any:
    """The one document in `text`. Every scalar is text, or None if it is empty."""
    reader = _Reader(watch_comments=_EXPRESSION.search(text) is not None)
    try:
        document = reader.read(text)
        _reject_lost_expression(text, reader.scalars)
    except yaml.YAMLError as error:
        raise _syntax_error(error, text, file) from None
    except ToolkitError as error:
        error.file = file
        error.line = error.line or reader.line
        raise
    return document


class _Reader:
    def __init__(self, *, watch_comments: bool) -> None:
        self.watch_comments = watch_comments
        self.scalars: list[_Scalar] = []
        self.anchors: dict[str, Any] = {}
        self.aliased = 0
        self.line = 1

    def read(self, text: str) -> Any:
        """Each open collection gathers its items in a list; a mapping's are key, value,
        key, value.
        """
        items: list[Any] = []
        starts: list[Any] = []
        around: list[tuple[Any, list[Any], list[Any]]] = []
        for count, event in enumerate(events(text)):
            kind = type(event)
            if kind is yaml.ScalarEvent:
                value = None if not event.style and event.value in _NOTHING else event.value
                if self.watch_comments:
                    self._note(event, starts, around)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                around.append((event, items, starts))
                items = []
                starts = []
                if len(around) > MAX_DEPTH:
                    self.line = event.start_mark.line + 1
                    raise _too_deep()
                continue
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                value = self._mapping(items, starts) if kind is yaml.MappingEndEvent else items
                event, items, starts = around.pop()
            elif kind is yaml.AliasEvent:
                items.append(self._alias(event, len(around)))
                starts.append(event)
                continue
            else:
                continue
            if event.anchor or event.tag or count > MAX_VALUES:
                self._unusual(event, value, count)
            items.append(value)
            starts.append(event)
        documents = [
            (item, start) for item, start in zip(items, starts, strict=True) if item is not None
        ]
        if len(documents) > 1:
            self.line = documents[1][1].start_mark.line + 1
            raise ToolkitError(
                Message("second-document", "a second document begins here"),
                "remove the '---' before it",
            )
        return documents[0][0] if documents else None

    def _note(self, event: Any, starts: list[Any], around: list[Any]) -> None:
        column = None
        if around and not event.style:
            in_list = type(around[-1][0]) is yaml.SequenceStartEvent
            if in_list or len(starts) % 2:
                column = (around[-1][0] if in_list else starts[-1]).start_mark.column
        self.scalars.append(_Scalar(event.start_mark.index, event.end_mark.index, column))

    def _mapping(self, items: list[Any], starts: list[Any]) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, start, value in zip(items[::2], starts[::2], items[1::2], strict=True):
            if type(key) is not str:
                self.line = start.start_mark.line + 1
                if not (key := getattr(start, "value", None)):
                    raise ToolkitError(
                        Message("key-not-text", "a key here is not text"),
                        "put a value that begins with { or [ in quotes",
                    )
            if key in mapping:
                self.line = start.start_mark.line + 1
                first = (
                    next(s for s in starts[::2] if getattr(s, "value", key) == key).start_mark.line
                    + 1
                )
                raise ToolkitError(
                    Message(
                        "duplicate-key",
                        "{key} is already a key on line {first}",
                        key=quote(key),
                        first=first,
                    ),
                    "rename or remove one of them",
                )
            mapping[key] = value
        if "<<" in mapping:
            self.line = starts[0].start_mark.line + 1
            return _merged(mapping)
        return mapping

    def _alias(self, event: Any, depth: int) -> Any:
        self.line = event.start_mark.line + 1
        if event.anchor not in self.anchors:
            raise ToolkitError(
                Message(
                    "unknown-anchor", "*{anchor} names no anchor above it", anchor=event.anchor
                ),
                "put a value that begins with * in quotes",
            )
        self.aliased += count_values(self.anchors[event.anchor], MAX_ALIASED - self.aliased, depth)
        if self.aliased > MAX_ALIASED:
            raise ToolkitError(
                Message(
                    "aliases-too-large",
                    "the aliases stand for more than {limit:,} values",
                    limit=MAX_ALIASED,
                ),
                "use fewer aliases",
            )
        return self.anchors[event.anchor]

    def _unusual(self, event: Any, value: object, count: int) -> None:
        self.line = event.start_mark.line + 1
        if count > MAX_VALUES:
            raise ToolkitError(
                Message(
                    "too-many-values", "the file holds more than {limit:,} values", limit=MAX_VALUES
                ),
                "split it into linked workspaces",
            )
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise ToolkitError(
                Message("unknown-tag", "the tag {tag} means nothing here", tag=quote(event.tag)),
                "remove it, or quote the value",
            )
        if event.anchor:
            self.anchors[event.anchor] = value


def _merged(mapping: dict[str, Any]) -> dict[str, Any]:
    """YAML's merge key: the mapping's own keys win, then those of the earlier defaults."""
    named = mapping.pop("<<")
    for defaults in named if isinstance(named, list) else [named]:
        if not isinstance(defaults, dict):
            raise ToolkitError(
                Message("bad-merge-key", "'<<' cannot merge {defaults}", defaults=quote(defaults)),
                "give it the alias of a mapping",
            )
        mapping = defaults | mapping
    return mapping


def _reject_lost_expression(text: str, scalars: list[_Scalar]) -> None:
    """Reject a `#{...}` that begins a comment where a value, or the rest of one, was meant."""
    starts = [scalar.start for scalar in scalars]
    place = 0
    while match := _EXPRESSION.search(text, place):
        at = match.start()
        before = scalars[found - 1] if (found := bisect_right(starts, at)) else _Scalar(0, 0, None)
        place = before.end if at < before.end else match.end()
        if at < before.end:
            continue
        line_start = text.rfind("\n", 0, at) + 1
        if "#" in text[max(before.end, line_start) : at]:
            continue
        continues = before.key_column is not None and at - line_start > before.key_column
        if continues or text[line_start:at].strip():
            problem = Message(
                "unquoted-hash",
                "YAML takes the unquoted {match} for a comment",
                match=quote(match[0]),
            )
            raise ToolkitError(
                problem, "put the whole value in single quotes", line=text.count("\n", 0, at) + 1
            )


def _syntax_error(error: yaml.YAMLError, text: str, file: str) -> ToolkitError:
    if marker := _MERGE_MARKER.search(text):
        return ToolkitError(
            Message("unresolved-merge", "git has left a merge conflict here"),
            "keep one side, and remove the lines of <<<<<<<, ======= and >>>>>>>",
            file=file,
            line=text.count("\n", 0, marker.start()) + 1,
        )
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        line = text.encode().count(b"\n", 0, getattr(error, "position", 0)) + 1
        return ToolkitError(
            Message("control-character", "there is a control character"),
            "remove it; save the file as UTF-8",
            file=file,
            line=line,
        )
    lines = text.rstrip().split("\n")
    numbers = [
        min(mark.line, len(lines) - 1) for mark in (error.problem_mark, error.context_mark) if mark
    ]
    suspects = [(n, *hint) for hint in _SYNTAX_REMEDIES for n in numbers]
    above = max(numbers[0] - 1, 0)
    if not re.search(": |#", lines[above]):
        suspects += [(above, *hint) for hint in _KEY_REMEDIES]
    if lines[0].startswith(("//", "/*")):  # YAML takes it for text, and stops further down
        suspects.insert(0, (0, *_SLASH_COMMENT))
    hints = ((n, remedy) for n, sign, remedy in suspects if re.search(sign, lines[n][:300]))
    number, remedy = next(
        hints, (numbers[0], "check the indentation, quotes and brackets here and just above")
    )
    return ToolkitError(
        Message("invalid-yaml", "this is not valid YAML ({problem})", problem=error.problem),
        remedy,
        file=file,
        line=number + 1,
    )

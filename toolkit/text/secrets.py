"""Finds passwords and access keys in code and parameters, and masks them for display.

`find_secrets` is precise, because an import moves what it finds and lint reports it. `mask` is
broad, because a false alarm on screen costs nothing.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple, Self

from toolkit.text import secret_forms as forms

MASK = "******"
REFERENCE_PREFIX = "TK_SECRET_"
"""With eight hex digits it makes a reference: the word that stands where a secret was."""

MIN_KNOWN_LENGTH = 4
"""A shorter value is not looked for in other text, where it would match by chance."""

_REFERENCE = re.compile(rf"{REFERENCE_PREFIX}[0-9a-f]{{8}}")
_EXPRESSION = re.compile(
    r"""
    [$\#]\{ | \$[(\[] | \$\d$ | ^\$(?:[A-Z_][A-Z\d_]*|[a-z_][a-z\d_]*)$  # a variable
    | \{[\w.\[\]'"]*\} | %s | %\(\w+\)s | ^`                             # a placeholder or command
    | ^["']?\s*(?:\+|\|\|).*(?:\+|\|\|)\s*["']?$ | ^\s*[,)] | ^\s+[%+]   # between two other strings
    | ^\*+$ | ^\?$ | ^<[\w\s-]+>$ | ^\s*$                                # no value at all
    """,
    re.VERBOSE,
)
_NO_SECRET = ("true", "false", "none", "null", "yes", "no", "string", "str", "removed_secret")
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*")
_ASSIGNED = re.compile(r"\b(\w++) ?=(?!=)")
_DOTTED = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+")
_COMMENT = re.compile(r"(?:--|#)\s[^\n]*\n|--[^\x00-\x7f][^\n]*\n|/\*.*?\*/", re.DOTALL)
_COMPARISON = re.compile(
    r"""
    (?: \b(?:where|on|and|or|not|when|having|if|iff|filter)\b [\s("']*
      | \bpartition\s*\( (?:[^()]*,)? \s* )
    (?: [\w.`"]+ | \w+\([^;\n]*\) ) \s*
    (?: = | <> | != | (?:not\s+)? (?: r?like | regexp | in\s*\( (?:\s*'[^']*'\s*,)* ) ) \s*
    (?: \\*["'] [^"'\n]* )? \Z
    """,
    re.IGNORECASE | re.VERBOSE,
)
_LOOK_BACK = 400
_PATHS = ("/", "./", "~")


class FoundSecret(NamedTuple):
    """A secret's place in a text. Never show its `value`."""

    start: int
    end: int
    line: int
    value: str

    def __repr__(self) -> str:
        return f"<FoundSecret on line {self.line}>"


class MaskedText(str):
    """Code as it would run, whose secrets are masked where a notebook shows it."""

    _known: tuple[str, ...]

    def __new__(cls, text: str, known: Iterable[str] = ()) -> Self:
        made = super().__new__(cls, text)
        made._known = tuple(known)
        return made

    def __repr__(self) -> str:
        return repr(mask(str(self), self._known))


def find_secrets(text: str) -> list[FoundSecret]:
    """The secret literals in code of any language, in order.

    An expression is none, and neither is a value that SQL compares in WHERE, ON or PARTITION.
    """
    spans = (span for span in _spans(text, broad=False) if not is_compared(text, span[0]))
    found = []
    line = 1
    counted = 0
    for start, end in _merged(spans):
        line += text.count("\n", counted, start)
        counted = start
        found.append(FoundSecret(start, end, line, text[start:end]))
    return found


def mask(text: str, known: Iterable[str] = ()) -> str:
    """The text with `MASK` for all that looks like a secret, and for each of the `known` values."""
    spans = list(_spans(text, broad=True))
    lowered = text.lower()
    for value in known:  # in any letter case, since SQL's names come back in lower case
        if len(value) >= MIN_KNOWN_LENGTH and value.lower() in lowered:
            spans += (match.span() for match in re.finditer(re.escape(value), text, re.IGNORECASE))
    pieces = []
    done = 0
    for start, end in _merged(spans):
        pieces += [text[done:start], MASK]
        done = end
    return "".join([*pieces, text[done:]])


def mask_value(name: str, value: str, known: Iterable[str] = ()) -> str:
    """A parameter's value for display: masked whole under a secret's name, and else as any text."""
    strength = _strength(name)
    if strength and _is_literal(value) and (strength == "strong" or len(value) >= 6):
        return MASK
    return mask(value, known)


def mask_data(name: str, value: Any) -> Any:
    """A value of any shape for display: each text in it is masked as `mask_value` would."""
    if isinstance(value, dict):
        return {key: mask_data(str(key), item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(mask_data(name, item) for item in value)
    return mask_value(name, value) if type(value) is str else value


def is_secret_name(name: str) -> bool:
    """Whether a parameter, variable or field is named as secrets are, such as `db_pw`."""
    return _strength(name) is not None


def is_secret_value(name: str, value: str) -> bool:
    """Whether a parameter, variable or field holds a secret literal, to judge by its name."""
    strength = _strength(name)
    if not strength or not _is_literal(value):
        return False
    return strength == "strong" or _looks_made_up(value)


def is_compared(text: str, place: int) -> bool:
    """Whether SQL compares the value at `place`, or names a partition by it."""
    before = _COMMENT.sub(" ", text[max(place - _LOOK_BACK, 0) : place])
    return _COMPARISON.search(before) is not None


def references_in(text: str) -> list[str]:
    """The references in a text, each once."""
    return list(dict.fromkeys(_REFERENCE.findall(text)))


def reveal(text: str, values: Mapping[str, str]) -> str:
    """The text with the value of each reference that `values` has. Others stay as they are."""
    return _REFERENCE.sub(lambda reference: values.get(reference[0], reference[0]), text)


@lru_cache(maxsize=4096)
def _strength(name: str) -> str | None:
    """A "strong" name always holds a secret; a "weak" one, such as `token`, may hold data."""
    ending = name[-80:]
    if forms.FLAG_NAME.search(ending):
        return None
    for match in forms.NAME.finditer(ending):
        if match.end() == len(ending):
            return "strong" if match["strong"] else "weak"
    return None


def _is_literal(value: str) -> bool:
    if value.lower() in _NO_SECRET or _REFERENCE.search(value):
        return False
    return not _EXPRESSION.search(value)


def _looks_made_up(value: str) -> bool:
    """Whether a value is unlike a word, a number, a date or a path."""
    if len(value) < 8 or value.startswith(_PATHS) or not re.search("[A-Za-z]", value):
        return False
    return bool(re.search(r"[\d@#!%^*+=]", value)) or _is_random(value)


def _is_random(word: str) -> bool:
    """Whether upper case, lower case and digits alternate as they do in a generated key."""
    kinds = [(letter.isupper(), letter.isdigit()) for letter in word]
    changes = sum(first != second for first, second in pairwise(kinds))
    return changes >= 0.4 * len(word) and word not in (word.lower(), word.upper())


def _spans(text: str, *, broad: bool) -> Iterator[tuple[int, int]]:
    if len(text) < 6:
        return
    lowered = text.lower()
    if forms.NAME_HINT.search(lowered):
        yield from _named_spans(text, broad=broad)
    for hints, pattern in forms.SHAPES if forms.SHAPE_HINT.search(lowered) else ():
        if any(hint in lowered for hint in hints):
            for match in forms.compiled(pattern).finditer(text):
                if (span := _value_span(match)) and _is_literal(text[slice(*span)]):
                    yield span
    for match in forms.LONG_WORD.finditer(text):
        is_quoted = text[match.start() - 1 : match.start()] in ("'", '"')
        is_key = is_quoted and len(match[0]) in forms.KEY_LENGTHS
        if (broad or is_key) and _is_random(match[0]):
            yield match.span()


def _value_span(match: re.Match[str]) -> tuple[int, int] | None:
    groups = match.groupdict()
    return next((match.span(name) for name in ("quoted", "bare") if groups.get(name)), None)


def _named_spans(text: str, *, broad: bool) -> Iterator[tuple[int, int]]:
    """The values that follow a secret's name."""
    assigned = cache(lambda: set(_ASSIGNED.findall(text)))
    for name in forms.NAME.finditer(text):
        before = text[max(name.start() - 100, 0) : name.start()]
        if forms.FLAG_NAME.search(before + name[0]):
            continue
        for lead, tail, is_certain in forms.AFTER_NAME:
            match = forms.compiled(tail).match(text, name.end())
            if not match or not forms.compiled(lead).search(before):
                continue
            if not (span := _value_span(match)):
                continue
            value = text[slice(*span)]
            is_bare = bool(match.groupdict().get("bare"))
            if is_bare and value.startswith(_PATHS):
                continue
            if is_bare and not is_certain and not _is_bare_literal(value, assigned, broad=broad):
                continue
            is_long = broad and len(value) >= 6
            if _is_literal(value) and (name["strong"] or is_long or _looks_made_up(value)):
                yield span
                break


def _is_bare_literal(value: str, assigned: Callable[[], set[str]], *, broad: bool) -> bool:
    """Whether an unquoted value is a literal, and not a variable or column of the code."""
    if _DOTTED.fullmatch(value):
        return False
    if not _IDENTIFIER.fullmatch(value):
        return len(value) >= 6 or (broad and len(value) >= 4)
    if value in assigned() and not (broad and _looks_made_up(value)):
        return False
    if forms.NAME.fullmatch(value) or ("_" in value and is_secret_name(value)):
        return False
    return len(value) >= 6 and (broad or any(letter.isdigit() for letter in value))


def _merged(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged

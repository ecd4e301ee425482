"""The lines in which two texts differ. Secrets in them are masked."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice, zip_longest

from toolkit.editing.diff import Change
from toolkit.text.formatting import counted
from toolkit.text.secrets import mask, mask_value
from toolkit.widgets.core.view import Child, Element, h

MAX_LINES = 400

_CONTEXT_LINES = 2
_TAGS = {"+": "ins", "-": "del", "@": "div.tk-muted", " ": "div"}
_SIGNS = {"+": "+", "-": "−"}


def side_by_side(
    before: str, after: str, titles: tuple[str, str] | None = ("Before", "After")
) -> Element:
    """Two columns, each line opposite the one that took its place."""
    rows = list(_rows(before.splitlines(), after.splitlines(), before, after))
    head = titles and [h("div.tk-side-title", title) for title in titles]
    more = len(rows) - MAX_LINES
    rest = more > 0 and h("div.tk-gap", f"and {counted(more, 'more line')}")
    return h(".tk-sides", head, rows[:MAX_LINES], rest, role="group", aria_label="Difference")


def _rows(old: list[str], new: list[str], before: str, after: str) -> Iterator[Child]:
    """Lines are compared as they are, so a changed secret shows as a changed line."""
    shown_old = _masked_lines(before)
    shown_new = _masked_lines(after)
    groups = SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT_LINES)
    for number, group in enumerate(groups):
        if number or group[0][1]:
            yield h("div.tk-gap", f"line {group[0][1] + 1}")
        for tag, start, end, new_start, new_end in group:
            for left, right in zip_longest(shown_old[start:end], shown_new[new_start:new_end]):
                if tag == "equal":
                    yield [h("div", left), h("div", right)]
                else:
                    yield [_cell("del", left), _cell("ins", right)]


def _masked_lines(text: str) -> list[str]:
    return mask(text).splitlines()


def _cell(tag: str, line: str | None) -> Element:
    return h("div") if line is None else h(tag, line)


def change_sides(change: Change, titles: tuple[str, str] | None = None) -> Element:
    """A change's two values: short ones whole, and of code the lines that differ."""
    name = change.key.rpartition(".")[2]
    before, after = change.texts
    if not change.key and not before + after:
        sides = ("The job is there", "The job is deleted or renamed")
        before, after = sides if change.kind == "removed" else sides[::-1]
    if "\n" not in before + after:
        cells = (
            _cell("del", mask_value(name, before) if before else None),
            _cell("ins", mask_value(name, after) if after else None),
        )
        head = titles and [h("div.tk-side-title", title) for title in titles]
        return h(".tk-sides", head, cells, role="group", aria_label="Difference")
    return side_by_side(before, after, titles)


def unified(lines: Sequence[tuple[str, str]]) -> Element:
    """One column of lines, each with its mark: `+`, `-`, a space, or `@` for a heading or gap."""
    ending = ""
    if not lines:
        ending = "No difference."
    elif len(lines) > MAX_LINES:
        ending = f"and {counted(len(lines) - MAX_LINES, 'more line')}"
    rest = bool(ending) and h("div.tk-muted", h("span"), ending)
    rows = _marked(islice(lines, MAX_LINES))
    return h(".tk-diff", rows, rest, role="region", aria_label="Difference", tabindex=0)


def _marked(lines: Iterable[tuple[str, str]]) -> Iterator[Element]:
    for mark, line in lines:
        yield h(_TAGS[mark], h("span", _SIGNS.get(mark), aria_hidden=True), mask(line))

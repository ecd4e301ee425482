"""Which new file a lost script has become."""

from pathlib import PurePosixPath

import pytest

from toolkit.formats.scripts.pairing import ScriptTraits, pair_scripts


def scripts(text):
    """Each is `path:tables`, with a letter for a table, and then `:code` if it is unedited."""
    found = {}
    for each in text.split():
        path, tables, code, *_ = [*each.split(":"), each]
        found[path] = ScriptTraits(PurePosixPath(path).name, code, frozenset(tables))
    return found


@pytest.mark.parametrize(
    ("lost", "new", "pairs"),
    [
        ("a:t b:u", "x:u y:t", {"a": "y", "b": "x"}),
        ("a:t", "x:u", {}),
        ("a:", "x:", {}),
        ("a:t", "x:t y:t", {}),
        ("a:t b:t", "x:t", {}),
        ("a:t b:t", "x:t y:t", {}),
        ("a:t:1 b:t", "x:t y:t:1", {"a": "y", "b": "x"}),
        ("a:t b:t", "in/b:t in/a:t", {"a": "in/a", "b": "in/b"}),
        ("a:t", "x:tu", {"a": "x"}),
        ("a:tu", "x:t", {"a": "x"}),
        ("a:tu", "x:t y:u", {}),
        ("a:t b:u", "x:tu", {}),
        ("a:tv", "x:uv", {}),
        ("a:tL", "x:L", {}),
        ("a:t", "in/a:u", {"a": "in/a"}),
        ("a:t", "in/a:u x:t", {"a": "x"}),
        ("a:t", "in/a:u x:t y:t", {}),
        ("a:t x:u", "in/x:t y:t", {}),
        ("one/a:t two/a:u", "a:v", {}),
    ],
)
def test_scripts_pair_only_where_one_answer_fits(lost, new, pairs):
    assert pair_scripts(scripts(lost), scripts(new), frozenset("L"))[0] == pairs

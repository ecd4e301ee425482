"""Tells which new file a script that is gone has become, where only one answer fits."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple


class ScriptTraits(NamedTuple):
    file_name: str
    code: str | None
    """Its digest."""
    tables: frozenset[str]
    """Those that it writes."""


Scripts = Mapping[str, ScriptTraits]
"""By path."""
Candidates = dict[str, list[str]]
"""For each lost script, the new ones that it may be."""


def pair_scripts(
    lost: Scripts, new: Scripts, tables_of_others: frozenset[str]
) -> tuple[dict[str, str], Candidates]:
    """The new path of each lost script that has one, and the candidates of those in doubt.

    The strongest sign comes first. Two scripts pair only if neither has another match by that
    sign, and a weaker sign can only choose among the matches of a stronger one.
    """
    signs: tuple[Callable[[Scripts, Scripts], Candidates], ...] = (
        _same(lambda script: script.code),
        _same(lambda script: script.tables),
        lambda old, fresh: _with_more_or_fewer_tables(old, fresh, tables_of_others),
        _same(lambda script: script.file_name),
    )
    pairs: dict[str, str] = {}
    doubts: Candidates = {}
    for sign in signs:
        taken = set(pairs.values())
        old = {path: script for path, script in lost.items() if path not in pairs}
        found = sign(old, {path: script for path, script in new.items() if path not in taken})
        for path in found.keys() & doubts:
            allowed = set(doubts[path])
            found[path] = [each for each in found[path] if each in allowed]
        contested = {each for path in old for each in doubts.get(path, ())}
        for path in found.keys() - doubts:
            found[path] = [each for each in found[path] if each not in contested]
        pairs |= _without_rivals(found)
        doubts |= {path: candidates for path, candidates in found.items() if candidates}
    taken = set(pairs.values())
    unpaired = (path for path in doubts if path not in pairs)
    return pairs, {path: [each for each in doubts[path] if each not in taken] for path in unpaired}


def _same(trait: Callable[[ScriptTraits], Hashable]) -> Callable[[Scripts, Scripts], Candidates]:
    def candidates(lost: Scripts, new: Scripts) -> Candidates:
        paths = defaultdict(list)
        for path, script in new.items():
            paths[trait(script)].append(path)
        return {path: paths[trait(script)] for path, script in lost.items() if trait(script)}

    return candidates


def _with_more_or_fewer_tables(
    lost: Scripts, new: Scripts, tables_of_others: frozenset[str]
) -> Candidates:
    """A table that other scripts write too, such as a log, shows nothing."""
    writers = defaultdict(list)
    for path, script in new.items():
        for table in script.tables - tables_of_others:
            writers[table].append(path)
    found = {}
    for path, script in lost.items():
        sharing = sorted({each for table in script.tables for each in writers[table]})
        found[path] = [
            each
            for each in sharing
            if script.tables <= new[each].tables or script.tables >= new[each].tables
        ]
    return found


def _without_rivals(found: Candidates) -> dict[str, str]:
    claims = Counter(each for candidates in found.values() for each in candidates)
    return {
        path: candidates[0]
        for path, candidates in found.items()
        if len(candidates) == 1 and claims[candidates[0]] == 1
    }

"""The facts of many scripts at once: from the disk cache, or else parsed on all cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, as_completed
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import loky

from toolkit.cache import disk
from toolkit.cache.collector import collector_slowed
from toolkit.cache.memory import recall, remember
from toolkit.cache.packing import Packer
from toolkit.sql import facts
from toolkit.sql.clocks import Mention
from toolkit.sql.facts import ScriptFacts, StatementFacts, analyse, facts_key, parse_facts
from toolkit.sql.names import TableName
from toolkit.sql.query import filters, shapes, terms
from toolkit.sql.rejections import SqlWarning
from toolkit.sql.schema import Alteration, ColumnSchema, TableSchema

SqlText = tuple[str, str]
"""Code, and its dialect."""

CHARACTERS_PER_TASK = 50_000
CHARACTERS_PER_PROCESS = 400_000
"""With less to parse, a process does not repay its start."""
MAX_PROCESSES = 8

FILTER_TYPES = (
    TableName,
    terms.VariableTerm,
    terms.ColumnTerm,
    terms.FunctionTerm,
    filters.ColumnTest,
    filters.Junction,
)
_PACKER = Packer(
    *FILTER_TYPES,
    shapes.ColumnRef,
    shapes.OutputShape,
    shapes.SourceShape,
    shapes.NamedQuery,
    shapes.SelectShape,
    shapes.UnionShape,
    facts.TableRead,
    facts.TableWrite,
    facts.SqlProblem,
    facts.StatementFacts,
    facts.Directives,
    Alteration,
    ColumnSchema,
    TableSchema,
    Mention,
    SqlWarning,
)


class _PackedFacts(ScriptFacts):
    """Its queries are unpacked when they are asked for, which a cached lint never does."""

    def __init__(self, parts: tuple[Any, ...]) -> None:
        (
            self.dialect,
            self.directives,
            self.problems,
            self.refusals,
            self.reads,
            self.writes,
            self.creates,
            self.temporaries,
            self.definitions,
            self._packed,
        ) = parts

    @cached_property
    def statements(self) -> tuple[StatementFacts, ...]:  # type: ignore[override]
        return _PACKER.unpack(self._packed) if self._packed else self.definitions


def _packed(found: ScriptFacts) -> bytes:
    only_defines = len(found.definitions) == len(found.statements)
    parts = (
        found.dialect,
        found.directives,
        found.problems,
        found.refusals,
        found.reads,
        found.writes,
        found.creates,
        found.temporaries,
        found.definitions,
        b"" if only_defines else _PACKER.pack(found.statements),
    )
    return _PACKER.pack(parts)


@collector_slowed()
def analyse_all(texts: Iterable[SqlText], progress: Callable[[int, int], None]) -> None:
    """Afterwards `analyse` has the facts of each text at hand."""
    missing = [text for text in dict.fromkeys(texts) if not _is_at_hand(text)]
    size = sum(len(code) for code, _ in missing)
    processes = min(size // CHARACTERS_PER_PROCESS, MAX_PROCESSES)
    done = 0
    if processes > 1 and loky.cpu_count() > 1:
        for text, packed in _in_processes(missing, min(processes, loky.cpu_count())):
            remember(facts_key(*text), _PackedFacts(_PACKER.unpack(packed)))
            disk.save(facts_key(*text), partial(bytes, packed))
            progress(done := done + 1, len(missing))
    for text in missing:
        if not recall(facts_key(*text)):
            disk.save(facts_key(*text), partial(_packed, analyse(*text)))
            progress(done := done + 1, len(missing))


def _is_at_hand(text: SqlText) -> bool:
    key = facts_key(*text)
    if recall(key):
        return True
    if parts := disk.load(key, _PACKER):
        remember(key, _PackedFacts(parts))
    return bool(parts)


def _in_processes(texts: list[SqlText], processes: int) -> Iterator[tuple[SqlText, bytes]]:
    """Where no process can be started, it gives nothing, and the caller parses them."""
    with suppress(OSError, NotImplementedError, BrokenExecutor):
        pool = loky.ProcessPoolExecutor(processes)
        try:
            tasks = {pool.submit(_parsed, some): some for some in _in_tasks(texts)}
            for task in as_completed(tasks):
                results = zip(tasks[task], task.result(), strict=True)
                yield from ((text, packed) for text, packed in results if packed)
        finally:
            pool.shutdown(kill_workers=True)


def _in_tasks(texts: list[SqlText]) -> Iterator[list[SqlText]]:
    """The longest first, so that no process is left with a long one at the end."""
    task: list[SqlText] = []
    size = 0
    for text in sorted(texts, key=lambda text: -len(text[0])):
        task.append(text)
        size += len(text[0])
        if size >= CHARACTERS_PER_TASK:
            yield task
            task = []
            size = 0
    if task:
        yield task


@collector_slowed()
def _parsed(texts: list[SqlText]) -> list[bytes]:
    """In another process. Empty for facts that are nested too deeply to be packed."""
    results = []
    for code, dialect in texts:
        found = parse_facts(code, dialect)
        try:
            results.append(_packed(found))
        except ValueError:
            results.append(b"")
    return results

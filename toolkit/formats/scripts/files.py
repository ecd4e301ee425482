"""Sorts the files of a folder into jobs, DDL and the rest, and names the jobs."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from toolkit.cache.disk import disk_cache
from toolkit.formats.scripts.dialects import dialects_of, is_for_another_program
from toolkit.formats.scripts.options import EarlierImport, script_paths
from toolkit.formats.vendors.bundle import Bundle
from toolkit.model import Notice
from toolkit.model.base import MAX_NAME_LENGTH
from toolkit.sql.batch import SqlText, analyse_all
from toolkit.sql.dialects import rules_for
from toolkit.sql.facts import ScriptFacts, analyse
from toolkit.sql.parse import substitute
from toolkit.sql.query.terms import variables_of
from toolkit.text.messages import Message
from toolkit.text.secrets import find_secrets

_PYTHON = re.compile(r"^(?:from\s+[\w.]+\s+import\s|import\s+[\w.]+\s*$|def\s+\w+\(.*:\s*$)", re.M)
_COPY_MARK = re.compile(
    r"(?:[ _.-]+(?:bak|backup|copy|old|副本|备份)|[ _.-]*\(\d+\)"
    r"|[ _.-]+(?:bak_?)?(?:20\d\d-?[01]\d-?[0-3]\d|[01]\d[0-3]\d))+$",
    re.IGNORECASE,
)
_INITIAL_LOAD = re.compile(r"(?<![a-z])(?:init|initial|first_?day)(?![a-z])|初始化|首日", re.I)
_AUTHOR = re.compile(r"^--\s*(?:author|作者)\s*[:：][ \t]*(\S[^\n]{0,60}?)\s*$", re.I | re.M)


class ScriptFile(NamedTuple):
    path: PurePosixPath
    text: str
    facts: ScriptFacts

    @property
    def author(self) -> str | None:
        """From the header that the console writes."""
        found = _AUTHOR.search(self.text[:2000])
        return found[1] if found else None

    @property
    def written_tables(self) -> list[str]:
        return [str(table) for table in self.facts.outputs]


class ScriptFolder(NamedTuple):
    dialect: str
    jobs: dict[str, ScriptFile]
    ddl: list[ScriptFile]


def script_facts(code: str, dialect: str) -> ScriptFacts:
    """With the variables that the script sets itself replaced, as Hive and Spark do."""
    return analyse(substitute(code, rules_for(dialect), {}), dialect)


def initial_loads(jobs: Mapping[str, ScriptFile]) -> set[str]:
    """The scripts that are named as a first load, and whose tables other scripts go on filling."""
    named = {name for name, script in jobs.items() if _INITIAL_LOAD.search(str(script.path))}
    kept_up = {table.name for name in jobs.keys() - named for table in jobs[name].facts.writes}
    return {
        name
        for name in named
        if (written := set(jobs[name].facts.writes) - set(jobs[name].facts.temporaries))
        and all(table.name in kept_up for table in written)
    }


def sort_files(
    bundle: Bundle, dialect: str | None, default: str, earlier: EarlierImport
) -> ScriptFolder:
    """What is left out gets a notice in the bundle."""
    texts = {path: text for path in script_paths(bundle) if (text := bundle.text(path)) is not None}
    folder, dialects = dialects_of(texts, dialect or earlier.dialect, default)
    own_dialects = {}
    for path in texts:
        if is_for_another_program(dialects[path], folder):
            template = "{path} is for {program}, not for the warehouse"
            reason = Message("other-program", template, path=str(path), program=dialects[path])
            _leave_out(bundle, reason)
        else:
            own_dialects[path] = dialect or earlier.dialect_of(path) or dialects[path]
    _parse_all([(texts[path], own) for path, own in own_dialects.items()], bundle)
    scripts = []
    ddl = []
    for path, own in own_dialects.items():
        script = ScriptFile(path, texts[path], script_facts(texts[path], own))
        if problem := _why_unusable(script):
            _leave_out(bundle, problem)
        elif _is_job(script.facts):
            scripts.append(script)
        else:
            ddl.append(script)
    originals = list(_without_copies(scripts, bundle))
    return ScriptFolder(folder, _named(originals, earlier, bundle.notices), ddl)


def _parse_all(texts: list[SqlText], bundle: Bundle) -> None:
    def secrets() -> list[str]:
        return [secret.value for code, _ in texts for secret in find_secrets(code)]

    pasted = [(substitute(code, rules_for(dialect), {}), dialect) for code, dialect in texts]
    with disk_cache(secrets):
        analyse_all(pasted, bundle.progress or (lambda done, total: None))


def _leave_out(bundle: Bundle, reason: Message) -> None:
    bundle.notices.append(Notice("left out", "", reason))


def _why_unusable(script: ScriptFile) -> Message | None:
    path = str(script.path)
    facts = script.facts
    if not path.isprintable():
        return Message("bad-file-name", "{path!r} has a name that cannot be printed", path=path)
    if facts.problems and _PYTHON.search(script.text):
        return Message("not-sql", "{path} holds Python, not SQL", path=path)
    if _is_job(facts) or facts.creates or any(each.alters for each in facts.statements):
        return None
    if facts.problems:
        return Message(
            "unreadable-script",
            "{path}, line {line}, cannot be read: {problem}",
            path=path,
            line=facts.problems[0].line,
            problem=facts.problems[0].message,
        )
    return Message("writes-nothing", "{path} writes no table, so it is no job", path=path)


def _is_job(facts: ScriptFacts) -> bool:
    """Adding a fixed partition to a table that it has just created is part of its DDL."""
    for statement in facts.statements:
        if statement.kind == "insert":
            return True
        for write in statement.writes:
            varies = any(term and variables_of(term) for _, term in write.partition)
            by_hand = write.repeatable or (statement.kind == "alter" and write.mode == "delete")
            if varies or not (by_hand and facts.creates):
                return True
    return bool(facts.directives.extra_output)


def _without_copies(scripts: list[ScriptFile], bundle: Bundle) -> Iterator[ScriptFile]:
    """`orders_20240105.sql` beside `orders.sql`, writing the same tables, is an old copy."""
    by_path = {script.path: script for script in scripts}
    for script in scripts:
        stem = _COPY_MARK.sub("", script.path.stem)
        original = by_path.get(script.path.with_stem(stem)) if stem else None
        if original and original is not script and original.facts.outputs == script.facts.outputs:
            reason = Message(
                "copy-of-script",
                "{path} is taken for a copy of {original}, which writes the same tables",
                path=str(script.path),
                original=original.path.name,
            )
            _leave_out(bundle, reason)
        else:
            yield script


def _named(
    scripts: list[ScriptFile], earlier: EarlierImport, notices: list[Notice]
) -> dict[str, ScriptFile]:
    """By the file's stem. Where stems repeat, with as many of the folders above as it takes."""
    spellings = {script.path: _spellings(script.path) for script in scripts}
    uses = Counter(name for names in spellings.values() for name in set(names))
    taken = {earlier.name_of(script.path) for script in scripts}
    jobs: dict[str, ScriptFile] = {}
    for script in scripts:
        names = spellings[script.path]
        kept = earlier.name_of(script.path)
        free = (n for n in names if uses[n] == 1 and n not in taken)
        name = kept if kept and kept not in jobs else next(free, names[-1])
        jobs[name] = script
        if name != names[0] and not kept:
            message = Message(
                "repeated-file-name",
                "other scripts are called {stem} too, so {path} is named after its folder",
                stem=names[0],
                path=str(script.path),
            )
            notices.append(Notice("guessed", name, message))
    return jobs


def _spellings(path: PurePosixPath) -> list[str]:
    """From the shortest to the path itself, which no other script has."""
    parts = [*path.parent.parts, path.stem]
    joined = ["_".join(parts[-depth:]).strip() for depth in range(1, len(parts) + 1)]
    return [name[-MAX_NAME_LENGTH:] for name in (*joined, str(path)) if name]

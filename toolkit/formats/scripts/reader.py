"""Makes a workspace of a folder of scripts. The scripts themselves are never changed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import Any

from toolkit.editing.reimport import as_imported
from toolkit.formats.scripts.constants import database_parameters, with_constants
from toolkit.formats.scripts.dependencies import ScriptLinks, find_links
from toolkit.formats.scripts.files import ScriptFile, ScriptFolder, initial_loads, sort_files
from toolkit.formats.scripts.options import EarlierImport, ScriptOptions, script_paths
from toolkit.formats.scripts.parameters import DateParameters, script_variables
from toolkit.formats.scripts.platforms import IMPORT_RULES
from toolkit.formats.scripts.tables import declare_tables
from toolkit.formats.vendors.bundle import Bundle
from toolkit.formats.workspace.reader import DDL_SUFFIXES, parse_workspace, resolved
from toolkit.model import Notice, Origin, ToolkitError, Workspace
from toolkit.platforms import platform_named
from toolkit.sql.catalog import SchemaCatalog
from toolkit.sql.compiler import compile_script
from toolkit.sql.scripts import SqlScript
from toolkit.text.messages import Message

_DAILY = {"cycle": "day", "at": "00:00"}
_AFTER_THE_HOUR = {"cycle": "day", "at": "00:05"}
"""`nearest` awaits only earlier instances, and that of 00:00 writes the day's last hour."""
_HOURLY = {"cycle": "hour", "every": 1}
_MANUAL = {"cycle": "manual"}
_CONNECTION = "warehouse"
_SAID_ONCE = ("dialect-guessed", "schedule-guessed", "connection-guessed", "project-name")


def read_scripts(
    bundle: Bundle, origin: Origin, options: ScriptOptions, *, on_disk: bool
) -> Workspace:
    """Scripts that are not `on_disk`, as in a zip, are written when the workspace is saved."""
    bundle.notices.clear()  # those of a look for a vendor's files
    default = platform_named(options.platform).defaults.dialect
    folder = sort_files(bundle, options.dialect, default, options.earlier)
    if not folder.jobs and not folder.ddl:
        raise _no_scripts(bundle)
    keys = _Assembler(folder, bundle, options).keys()
    if not on_disk:
        scripts = (*folder.jobs.values(), *folder.ddl)
        origin = origin.replace(files={str(options.prefix / s.path): s.text for s in scripts})
    elif origin.folder and options.prefix.parts:
        origin = origin.replace(folder=origin.folder.parents[len(options.prefix.parts) - 1])
    workspace = resolved(parse_workspace(keys, origin))
    notices = tuple(dict.fromkeys(_news(bundle.notices, folder, options.earlier)))
    written = {job: script.written_tables for job, script in folder.jobs.items()}
    return as_imported(workspace.with_origin(notices=notices), written)


def _news(notices: list[Notice], folder: ScriptFolder, earlier: EarlierImport) -> list[Notice]:
    """Importing again does not repeat what the last import said of an unchanged script."""
    old = {job for job, s in folder.jobs.items() if earlier.is_unchanged(s.path, s.text)}
    if not old:
        return notices
    return [
        notice
        for notice in notices
        if notice.kind != "guessed" or not (notice.job in old or notice.code in _SAID_ONCE)
    ]


def _no_scripts(bundle: Bundle) -> ToolkitError:
    problem = Message(
        "no-scripts", "{name!r} holds no script that writes or creates a table", name=bundle.name
    )
    reasons = "; ".join(notice.message for notice in bundle.notices[:3])
    return ToolkitError(problem, reasons or "name the folder that holds the .sql or .hql files")


def _usual_params(jobs: Mapping[str, dict[str, Any]]) -> dict[str, str]:
    usual = Counter(tuple(keys["params"].items()) for keys in jobs.values()).most_common(1)
    return dict(usual[0][0]) if usual and usual[0][1] > 1 else {}


def _take_usual_params(jobs: Mapping[str, dict[str, Any]]) -> dict[str, str]:
    shared = _usual_params(jobs)
    for keys in jobs.values():
        if keys["params"] == shared:
            del keys["params"]
    return shared


class _Assembler:
    """Puts the keys of the workspace file together."""

    def __init__(self, folder: ScriptFolder, bundle: Bundle, options: ScriptOptions) -> None:
        self._databases = database_parameters(folder, options.params)
        self._folder = with_constants(folder, {**self._databases, **options.params})
        self._initial_loads = initial_loads(self._folder.jobs)
        self._bundle = bundle
        self._notices = bundle.notices
        self._options = options
        self._platform = platform_named(options.platform)
        self._rules = IMPORT_RULES[options.platform]
        self._dates = DateParameters(list(folder.jobs.values()), folder.dialect, self._rules)
        self._assigned: dict[tuple[str, str], list[str]] = defaultdict(list)

    def keys(self) -> dict[str, Any]:
        folder = self._folder
        scripts = [SqlScript(script.facts, str(script.path)) for script in folder.ddl]
        scripts += [SqlScript(script.facts, job=name) for name, script in folder.jobs.items()]
        name = self._project(scripts) or self._bundle.name.strip() or "workspace"
        catalog = SchemaCatalog(scripts, [name])
        compiled = {job: compile_script(s.facts, catalog) for job, s in folder.jobs.items()}
        prefix = self._rules.temporary_prefix
        periodic = {job: s for job, s in folder.jobs.items() if job not in self._initial_loads}
        links = find_links(periodic, compiled, catalog, prefix, self._notices)
        jobs = {job: self._job(job, script) for job, script in folder.jobs.items()}
        self._chain_hourly_parents(links)
        for job, keys in jobs.items():
            if "nearest" in links.parents.get(job, {}).values():
                keys["schedule"] = _AFTER_THE_HOUR
            own = self._options.earlier.schedule_of(folder.jobs[job].path)
            if own and own != _AFTER_THE_HOUR:
                keys["schedule"] = own
            keys["self_dependent"] = job in links.self_dependent or None
            keys["depends_on"] = [
                parent if mode == "same_cycle" else {"job": parent, "mode": mode}
                for parent, mode in links.parents.get(job, {}).items()
            ] or None
        tables = declare_tables(folder.jobs, compiled, catalog, self._notices)
        self._notices[:0] = self._general_notices()
        connections = {_CONNECTION: {"production": "default"}}
        unused = self._options.params.keys() - {name for name, _ in self._assigned}
        return {
            "name": name,
            "platform": self._options.platform,
            "variables": {key: self._options.params[key] for key in sorted(unused)} or None,
            "samples": "generate",
            "connections": connections if self._rules.needs_connection else None,
            "ddl": self._ddl() or None,
            "tables": tables or None,
            "defaults": self._take_defaults(jobs),
            "jobs": jobs,
        }

    def _chain_hourly_parents(self, links: ScriptLinks) -> None:
        """Otherwise a daily job would wait for all 24 hours of its run day.

        Where the platform has the mode `nearest`, the link needs that too.
        """
        hourly = {job for job, script in self._folder.jobs.items() if self._dates.is_hourly(script)}
        awaited = {parent for job in links.parents.keys() - hourly for parent in links.parents[job]}
        if "nearest" not in self._platform.scheduling.LACKS.dependency_modes:
            for job in links.parents.keys() - hourly:
                parents = links.parents[job]
                parents |= {p: "nearest" for p in hourly if parents.get(p) == "same_cycle"}
        for job in sorted(hourly & awaited - links.self_dependent):
            links.self_dependent.add(job)
            message = Message(
                "hourly-parent",
                "it is made self-dependent, so that the daily jobs below it wait only for the "
                "hours up to their own",
            )
            self._notices.append(Notice("guessed", job, message))

    def _project(self, scripts: list[SqlScript]) -> str | None:
        """The database that the code names for tables which it also writes bare."""
        made = {table for script in scripts for table in script.facts.writes + script.facts.creates}
        named = made | {table for script in scripts for table in script.facts.reads}
        bare = {table.name for table in named if not table.database}
        qualified = Counter(table.database for table in made if table.database)
        both = Counter(table.database for table in named if table.database and table.name in bare)
        for database, _ in both.most_common(1):
            if 2 * qualified[database] >= qualified.total() and database.isidentifier():
                message = Message(
                    "project-name",
                    "the code names tables both with and without {project}, so that is taken to "
                    "be the project, and is the workspace's name",
                    project=database,
                )
                self._notices.append(Notice("guessed", "", message))
                return database
        return None

    def _job(self, name: str, script: ScriptFile) -> dict[str, Any]:
        guessed: dict[str, str] = {}
        keys: dict[str, Any] = {
            "script": str(self._options.prefix / script.path),
            "params": self._params(name, script, guessed),
            "owner": script.author,
        }
        if script.facts.dialect != self._folder.dialect:
            keys["dialect"] = script.facts.dialect
            message = Message(
                "own-dialect", "its code is taken to be for {dialect}", dialect=script.facts.dialect
            )
            self._notices.append(Notice("guessed", name, message))
        is_open = self._options.earlier.schedule_of(script.path) in (None, _AFTER_THE_HOUR)
        if is_open and name in self._initial_loads:
            keys["schedule"] = _MANUAL
            message = Message(
                "initial-load",
                "its name says that it is a first load, and other scripts fill its tables every "
                "day, so it is taken to be run by hand",
            )
            self._guess(name, "schedule", message, guessed)
        elif is_open and self._dates.is_hourly(script):
            keys["schedule"] = _HOURLY
            message = Message(
                "hourly-job",
                "it writes a partition for each hour, so it is taken to run hourly, on the "
                "hour before",
            )
            self._guess(name, "schedule", message, guessed)
        for problem in [problem for problem in script.facts.problems if problem.sure][:1]:
            message = Message(
                "script-error",
                "{path}, line {line}: {problem}",
                path=str(script.path),
                line=problem.line,
                problem=problem.message,
            )
            self._notices.append(Notice("invalid", name, message))
        return keys | {"guessed": guessed or None}

    def _guess(self, job: str, key: str, message: Message, guessed: dict[str, str]) -> None:
        self._notices.append(Notice("guessed", job, message))
        guessed.setdefault(key, str(message))

    def _params(self, job: str, script: ScriptFile, guessed: dict[str, str]) -> dict[str, str]:
        params = {}
        earlier = self._options.earlier
        for variable in script_variables(script):
            name = variable.name
            meaning = None if name in self._databases else self._dates.meaning(name)
            known = earlier.value_of(script.path, name, hourly=self._dates.is_hourly(script))
            if name in self._options.params:
                params[name] = self._options.params[name]
            elif earlier.is_variable(script.path, name):
                continue
            elif known:
                params[name] = known
            elif name in self._databases:
                params[name] = self._databases[name]
            elif meaning:
                params[name] = self._dates.expression(script, name, meaning)
            else:
                message = Message(
                    "unassigned-variable",
                    "{variable} has no value: give it one in params",
                    variable=variable.written,
                )
                self._notices.append(Notice("invalid", job, message))
                continue
            if params[name] != known or name in self._options.params:
                self._assigned[name, params[name]].append(job)
            if meaning and not meaning.usual and name not in self._options.params:
                message = Message(
                    "unusual-date-name",
                    "{name} seems to be a date, but not a usual one; it is given {value}",
                    name=name,
                    value=params[name],
                )
                self._guess(job, "params", message, guessed)
            if name in self._databases:
                message = Message(
                    "database-parameter",
                    "{name} stands for a database, and is given {value}",
                    name=name,
                    value=params[name],
                )
                self._guess(job, "params", message, guessed)
            if not variable.is_braced:
                message = Message(
                    "unbraced-variable",
                    "the platform does not replace {variable}: write ${{{name}}}",
                    variable=variable.written,
                    name=name,
                )
                self._notices.append(Notice("invalid", job, message))
        return params

    def _general_notices(self) -> Iterable[Notice]:
        if not self._options.dialect:
            message = Message(
                "dialect-guessed",
                "the scripts are taken to be for {dialect}; if not, give the dialect",
                dialect=self._folder.dialect,
            )
            yield Notice("guessed", "", message)
        if self._folder.jobs:
            message = Message(
                "schedule-guessed",
                "scripts hold no schedule, so jobs are daily from 00:00, each once its parents "
                "are done",
            )
            yield Notice("guessed", "", message)
        if self._rules.needs_connection:
            message = Message(
                "connection-guessed",
                "the jobs use a connection called {name}; give it your name and database",
                name=_CONNECTION,
            )
            yield Notice("guessed", "", message)
        for (name, value), jobs in self._assigned.items():
            meaning = self._dates.meaning(name)
            if name not in self._options.params and meaning and meaning.usual:
                message = Message(
                    "date-parameter",
                    "the parameter {name} is given {value} (jobs: {count:,})",
                    name=name,
                    value=value,
                    count=len(jobs),
                )
                yield Notice("guessed", "", message)

    def _take_defaults(self, jobs: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
        """What most jobs share moves out of them."""
        defaults: dict[str, Any] = {"schedule": _DAILY}
        if self._folder.dialect != self._platform.defaults.dialect:
            defaults["dialect"] = self._folder.dialect
        if self._rules.needs_connection:
            defaults["connection"] = _CONNECTION
        is_first = self._options.earlier.shared is None
        shared = _take_usual_params(jobs) if is_first else self._take_earlier_params(jobs)
        return defaults | {"params": shared or None}

    def _take_earlier_params(self, jobs: Mapping[str, dict[str, Any]]) -> dict[str, str]:
        """The defaults keep their values, and a job that they do not serve gets its own."""
        earlier = self._options.earlier
        given = self._options.params
        shared = {name: given.get(name, value) for name, value in (earlier.shared or {}).items()}
        present = earlier.default_params | {name: given[name] for name in shared.keys() & given}
        gained = self._gained_params(jobs, present)
        used = {name for keys in jobs.values() for name in keys["params"]}
        for job, keys in jobs.items():
            path = self._folder.jobs[job].path
            params = dict(keys["params"].items() - gained.items())
            is_as_before = earlier.was_imported(path) and params.keys() == shared.keys()
            is_served = params.items() <= present.items() and bool(keys["params"] or not shared)
            needs_gained = params != keys["params"]
            if earlier.has_own_params(path) or (needs_gained and not earlier.takes_defaults(path)):
                continue
            if is_as_before or is_served:
                del keys["params"]
        if gained and earlier.may_prune_defaults([s.path for s in self._folder.jobs.values()]):
            shared = {name: value for name, value in shared.items() if name in used}
        return shared | gained

    def _gained_params(
        self, jobs: Mapping[str, dict[str, Any]], present: Mapping[str, str]
    ) -> dict[str, str]:
        """What a first import would put in the defaults, and they lack."""
        earlier = self._options.earlier
        usual = _usual_params(jobs)
        paths = {job: script.path for job, script in self._folder.jobs.items()}
        takers = (jobs[job] for job, path in paths.items() if earlier.takes_defaults(path))
        agrees = all(usual[name] == present[name] for name in usual.keys() & present)
        if not agrees or not any(keys["params"] == usual for keys in takers):
            return {}
        return {name: value for name, value in usual.items() if earlier.may_share(name)}

    def _ddl(self) -> list[str]:
        """The DDL files. A folder that holds nothing else stands for them all."""
        ddl = {script.path for script in self._folder.ddl}
        others = set(script_paths(self._bundle)) - {
            p for p in ddl if p.suffix.lower() in DDL_SUFFIXES
        }
        mixed = {parent for path in others for parent in path.parents} | {PurePosixPath()}
        tops = (
            next((parent for parent in reversed(path.parents) if parent not in mixed), path)
            for path in sorted(ddl)
        )
        return [str(self._options.prefix / path) for path in dict.fromkeys(tops)]

"""Which files are scripts, and what the caller or an earlier import has settled about them."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from toolkit.editing.tree import digest_of
from toolkit.formats.vendors.bundle import Bundle
from toolkit.model import Job, Workspace

SCRIPT_SUFFIXES = (".sql", ".hql", ".ddl", ".osql", ".q", ".hiveql")
_UNHARMED = ("sql", "dummy", "external")
"""The types of job that ignore a further parameter. A shell script would get it as an argument."""


class EarlierImport:
    """What importing again must not undo. Without a workspace, it knows nothing.

    Attributes:
        shared: The parameters that the last import put in `defaults`. None for a first import.
        default_params: Those that the workspace has there now.
    """

    def __init__(
        self, workspace: Workspace | None = None, prefix: PurePosixPath | None = None
    ) -> None:
        base = (workspace.origin.imported if workspace else None) or {}
        self._workspace = workspace
        self._defaults = base.get("defaults", {})
        self.dialect: str | None = self._defaults.get("dialect")
        self.shared: dict[str, str] | None = None
        self.default_params: dict[str, str] = {}
        self._imported: dict[PurePosixPath, tuple[str, dict[str, Any]]] = {}
        self._present: dict[PurePosixPath, str] = {}
        self._values: dict[str, set[str]] = defaultdict(set)
        for name, own in base.get("jobs", {}).items():
            keys = {**self._defaults, **own}
            self._imported[_below(prefix, keys.get("script"))] = (name, own)
            if keys.get("schedule", {}).get("cycle") == "day":
                for parameter, value in keys.get("params", {}).items():
                    self._values[parameter].add(value)
        if workspace and workspace.jobs:
            self.shared = self._defaults.get("params", {})
            self.default_params = dict(workspace.defaults.params) if workspace.defaults else {}
            for name, job in workspace.jobs.items():
                path = _below(prefix, job.script)
                self._present.setdefault(path, name)
                if name in base.get("jobs", {}):  # its script may have been moved
                    self._imported.setdefault(path, (name, base["jobs"][name]))

    def _own_keys(self, path: PurePosixPath) -> dict[str, Any]:
        return self._imported[path][1] if path in self._imported else {}

    def name_of(self, path: PurePosixPath) -> str | None:
        return self._imported[path][0] if path in self._imported else self._present.get(path)

    def dialect_of(self, path: PurePosixPath) -> str | None:
        return self._own_keys(path).get("dialect", self.dialect) if path in self._imported else None

    def is_unchanged(self, path: PurePosixPath, text: str) -> bool:
        return self._own_keys(path).get("code") == digest_of(text)

    def has_own_params(self, path: PurePosixPath) -> bool:
        return "params" in self._own_keys(path)

    def takes_defaults(self, path: PurePosixPath) -> bool:
        """Whether neither the last import nor the user has given its job parameters of its own."""
        job = self._workspace.jobs.get(self._present.get(path, "")) if self._workspace else None
        return not self.has_own_params(path) and (job is None or _takes_default_params(job))

    def may_share(self, parameter: str) -> bool:
        """Whether it can join the defaults without hiding a value or changing another job."""
        workspace = self._workspace
        if not workspace or not self._defaults:
            return False
        given = [self.shared or {}, self.default_params, workspace.variables]
        given += [workflow.params for workflow in workspace.workflows.values()]
        return not any(parameter in params for params in given) and not any(
            _takes_default_params(job) and job.type not in _UNHARMED
            for job in workspace.jobs.values()
        )

    def may_prune_defaults(self, scripts: Collection[PurePosixPath]) -> bool:
        """Whether they are as they were imported, and only the jobs of these scripts use them."""
        if not self._workspace or self.default_params != self.shared:
            return False
        names = {self._present.get(path) for path in scripts}
        others = (job for name, job in self._workspace.jobs.items() if name not in names)
        return not any(job.type == "sql" and _takes_default_params(job) for job in others)

    def was_imported(self, path: PurePosixPath) -> bool:
        return path in self._imported

    def schedule_of(self, path: PurePosixPath) -> dict[str, Any] | None:
        """What the last import did not guess, or else that of a job which it does not know."""
        if path in self._imported:
            own = self._own_keys(path)
            return None if "schedule" in own.get("guessed", {}) else own.get("schedule")
        if not self._workspace or path not in self._present:
            return None
        return self._workspace.schedule_of(self._workspace.jobs[self._present[path]]).to_dict()

    def value_of(self, path: PurePosixPath, parameter: str, *, hourly: bool) -> str | None:
        """The script's own, or for a new daily one, that which the other daily jobs take."""
        imported = self._own_keys(path).get("params", {})
        if parameter in imported:
            return str(imported[parameter])
        if self._workspace and path in self._present:
            present = self._workspace.jobs[self._present[path]].params
            if parameter in present:
                return present[parameter]
        if hourly:
            return (self.shared or {}).get(parameter) if path in self._imported else None
        values = self._values[parameter]
        agreed = next(iter(values)) if len(values) == 1 else None
        return self.default_params.get(parameter, agreed)

    def is_variable(self, path: PurePosixPath, parameter: str) -> bool:
        """Whether the job gets its value from the workspace's `variables`, or from its workflow."""
        if not self._workspace:
            return False
        job = self._workspace.jobs.get(self._present.get(path, ""))
        workflow = self._workspace.workflows.get(job.workflow or "") if job else None
        imported = {**self._defaults, **self._own_keys(path)} if path in self._imported else {}
        is_given = parameter in {
            **self._workspace.variables,
            **(workflow.params if workflow else {}),
        }
        return is_given and parameter not in imported.get("params", {})


def _takes_default_params(job: Job) -> bool:
    return "params" in job.inherited or "params" not in job.model_fields_set


def _below(prefix: PurePosixPath | None, written: str | None) -> PurePosixPath:
    path = PurePosixPath(written or "")
    return path.relative_to(prefix) if prefix and path.is_relative_to(prefix) else path


class ScriptOptions(NamedTuple):
    platform: str = "dataworks"
    dialect: str | None = None
    params: Mapping[str, str] = {}
    prefix: PurePosixPath = PurePosixPath()
    """Where the scripts' folder lies below the workspace's."""
    earlier: EarlierImport = EarlierImport()


def options_for(workspace: Workspace, folder: Path | None) -> ScriptOptions:
    """For bringing a workspace up to date from a folder, or with None from a zip."""
    home = workspace.origin.folder
    prefix = PurePosixPath()
    if folder and home and folder.is_relative_to(home):
        prefix = PurePosixPath(folder.relative_to(home).as_posix())
    return ScriptOptions(
        workspace.platform, prefix=prefix, earlier=EarlierImport(workspace, prefix)
    )


def holds_scripts(bundle: Bundle) -> bool:
    return bool(script_paths(bundle))


def script_paths(bundle: Bundle) -> list[PurePosixPath]:
    return sorted(path for path in bundle.members if path.suffix.lower() in SCRIPT_SUFFIXES)

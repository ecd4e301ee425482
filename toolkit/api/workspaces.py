"""Loading, editing and saving workspaces."""

import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from toolkit.cache.collector import collector_paused
from toolkit.display.progress import progress_bar
from toolkit.editing import entries, jobs
from toolkit.formats.io.disk import STORE_NAME, PathLike, confined_path, real_path
from toolkit.formats.loading import load_source
from toolkit.formats.vendors.bundle import Progress
from toolkit.formats.workspace import editor_schema
from toolkit.formats.workspace.reader import resolved, with_new_job
from toolkit.model import ToolkitError, Workspace
from toolkit.model.base import one_or_many
from toolkit.model.errors import quote
from toolkit.text.messages import Message

Source = Workspace | Mapping[str, Any] | PathLike
Places = PathLike | Iterable[PathLike]


def load(source: Source, *, allow: Places = (), progress: Progress | None = None) -> Workspace:
    """A checked workspace.

    Args:
        source: A workspace file; a mapping of its keys; a vendor's export as a file, folder or zip;
            or a folder or zip of SQL scripts.
        allow: Folders or files that its paths may lead into, besides its own folder. A mapping's
            own folder is the current one.
        progress: Is called with the parts of an import that are done, and their total.

    >>> tk.load({"platform": "dataworks", "jobs": {"orders": {"schedule": {"cycle": "day"}}}})
    <Workspace 'workspace': 1 job on dataworks, Asia/Shanghai>
    """
    with collector_paused(), progress_bar("Importing", "%", progress) as report:
        return load_source(source, allowed_places(allow), report)


def allowed_places(allow: Places) -> tuple[Path, ...]:
    return tuple(map(real_path, one_or_many(allow)))


def save(ws: Workspace, path: PathLike, *, overwrite: bool | str = False) -> Path:
    """Write the workspace file and its scripts, all or none, and give the file's path.

    The file's comments and order stay. What others have changed on disk since it was loaded is
    merged in, and only a change to the same key stops the save. Where the folder has a store, the
    settings need one, or someone's work is being replaced, it keeps versions and obeys locks.

    Args:
        ws: The workspace.
        path: The workspace file. Under another name, the workspace gets copies of its scripts and
            DDL; in another folder, of its sample data too.
        overwrite: Whether to replace what is in the way. The `token` of the error that stopped a
            save replaces it only if it has not changed again.

    >>> path = tk.save(tk.example("tutorial"), "mine.yaml")
    >>> tk.load(path) == tk.example("tutorial")
    True
    """
    from toolkit.formats.workspace.saving import planned_save

    target = real_path(path)
    settings = require_workspace(ws).settings
    needs_store = settings.lock == "hard" or settings.track_changes
    if not needs_store and not os.access(target.parent / STORE_NAME, os.F_OK):
        with collector_paused(), planned_save(ws, target, overwrite) as plan:
            if not plan.replaces_work:
                plan.write()
                return target
    from toolkit.store.versions import saving  # DuckDB is imported only when it is needed

    _, trouble = saving.save_with_versions(ws, target, overwrite=overwrite, final=False, at=None)
    saving.warn_of(trouble)
    return target


def add_schema(path: PathLike) -> Path:
    """Make editors complete and check a workspace file, and give the path of its JSON Schema.

    The schema is written beside the file, and a comment on the file's first line names it. Each
    later save keeps the schema up to date.

    Args:
        path: The workspace file.

    >>> tk.add_schema(tk.save(tk.example("tutorial"), "mine.yaml")).name
    '.toolkit.schema.json'
    """
    return editor_schema.add_schema(real_path(path))


def add_job(ws: Workspace, name: str, **keys: Any) -> Workspace:
    """A workspace with one more job.

    Args:
        ws: The workspace.
        name: The new job's name.
        **keys: Its keys, as in the workspace file.

    >>> ws = tk.add_job(tk.example("tutorial"), "report", schedule={"cycle": "day", "at": "06:00"})
    >>> ws.jobs["report"].schedule.describe()
    'every day at 06:00'
    """
    return with_new_job(require_workspace(ws), name, keys)


def update_job(ws: Workspace, name: str, **keys: Any) -> Workspace:
    """A workspace with some keys of one job replaced.

    Args:
        ws: The workspace.
        name: The job's name.
        **keys: The keys to replace. None removes one. `code` and `script` replace each other.

    >>> tk.update_job(tk.example("tutorial"), "start", priority=3).jobs["start"].priority
    3
    """
    return resolved(jobs.update_job(require_workspace(ws), name, keys))


def rename_job(ws: Workspace, name: str, new_name: str) -> Workspace:
    """A workspace in which a job, and every mention of it, has a new name.

    Args:
        ws: The workspace.
        name: The job's name.
        new_name: The name that it is to have.

    >>> tk.rename_job(tk.example("tutorial"), "start", "begin").jobs["insert_data"].depends_on
    (Dependency(job='begin'),)
    """
    return resolved(jobs.rename_job(require_workspace(ws), name, new_name))


def remove_job(ws: Workspace, name: str, *others: str) -> Workspace:
    """A workspace without some jobs, the links to them, and alarms or baselines of only them.

    Args:
        ws: The workspace.
        name: A job's name.
        *others: The names of more jobs to remove.

    >>> tk.remove_job(tk.example("tutorial"), "start").jobs["insert_data"].depends_on
    ()
    """
    return resolved(jobs.remove_job(require_workspace(ws), name, *others))


def update_workspace(ws: Workspace, **keys: Any) -> Workspace:
    """A workspace with some top-level keys replaced, each as a whole.

    Args:
        ws: The workspace.
        **keys: The keys to replace, such as `alarms` or `baselines`. None removes one. To change
            only some of the `defaults`, use `update_defaults`.

    >>> tk.update_workspace(tk.example("tutorial"), timezone="UTC").timezone
    'UTC'
    """
    return resolved(require_workspace(ws).replace(**keys))


def update_defaults(ws: Workspace, **keys: Any) -> Workspace:
    """A workspace with some of its `defaults` replaced. The others, such as the dialect, stay.

    Args:
        ws: The workspace.
        **keys: Keys for every job that does not set its own. None removes one.

    >>> tk.update_defaults(tk.example("tutorial"), owner="li").jobs["start"].owner
    'li'
    """
    require_workspace(ws)
    present = ws.defaults.set_fields() if ws.defaults else {}
    defaults = {key: value for key, value in {**present, **keys}.items() if value is not None}
    return update_workspace(ws, defaults=defaults or None)


def require_workspace(value: object) -> Workspace:
    if not isinstance(value, Workspace):
        problem = Message("not-a-workspace", "{value} is not a workspace", value=quote(value))
        raise ToolkitError(problem, "get one from tk.load")
    return value


def update_script(ws: Workspace, path: str, code: str) -> Workspace:
    """A workspace in which a script or DDL file holds other code. `tk.save` writes the file.

    Args:
        ws: The workspace.
        path: The file's path, as the workspace writes it.
        code: Its new text.

    >>> ws = tk.example("shop")
    >>> ws = tk.update_script(ws, ws.jobs["dwd_orders"].script, "SELECT 1")
    >>> ws.code_of(ws.jobs["dwd_orders"])
    'SELECT 1'
    """
    return entries.update_script(require_workspace(ws), path, code, partial(confined_path, ws))


def rename_entry(ws: Workspace, section: str, name: str, new_name: str) -> Workspace:
    """A workspace in which a named entry, and every mention of it, has a new name.

    Args:
        ws: The workspace.
        section: The top-level key that holds it, such as `resource_groups` or `alarms`.
        name: The entry's name.
        new_name: The name that it is to have.

    >>> ws = tk.load({"platform": "dataworks", "resource_groups": {"a": {}}, "jobs": {}})
    >>> list(tk.rename_entry(ws, "resource_groups", "a", "etl").resource_groups)
    ['etl']
    """
    return resolved(entries.rename_entry(require_workspace(ws), section, name, new_name))


def update_settings(ws: Workspace, **keys: Any) -> Workspace:
    """A workspace with some settings replaced.

    As in the console, a new `on_upstream_failure` or `default_retry` serves new jobs only: the old
    value is first written into the jobs that relied on it.

    Args:
        ws: The workspace.
        **keys: The settings to replace. None removes one.

    >>> tk.update_settings(tk.example("tutorial"), lock="hard").settings.lock
    'hard'
    """
    return resolved(entries.update_settings(require_workspace(ws), keys))

"""Importing a vendor's export again, and exporting for the vendor."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from toolkit.api.workspaces import Places, Source, allowed_places, require_workspace
from toolkit.cache.collector import collector_paused
from toolkit.display.progress import progress_bar
from toolkit.formats.io.disk import PathLike, real_path
from toolkit.formats.loading import load_scripts, load_source
from toolkit.formats.scripts.options import ScriptOptions, options_for
from toolkit.formats.vendors.bundle import Progress
from toolkit.model import Job, Notice, ToolkitError, Workspace

if TYPE_CHECKING:
    from toolkit.editing.merge import Merge
    from toolkit.formats.vendors.exporting import Exported


def import_into(
    ws: Workspace | PathLike,
    source: Source,
    *,
    complete: bool = False,
    dialect: str | None = None,
    params: Mapping[str, str] | str | None = None,
    allow: Places = (),
    progress: Progress | None = None,
) -> "Merge":
    """A preview of importing `source` over a workspace. Nothing is written.

    Only what the source has changed since the last import is laid over it: your own edits,
    durations, slots, alarms and baselines stay, and so do the jobs that the source lacks.

    Args:
        ws: The workspace to bring up to date, or its file. Give the file if scripts in the
            `source` folder have been moved, renamed or deleted.
        source: Anything that `load` takes. It is read once, now.
        complete: Whether the source holds all that the service does, so that a job which was
            imported before and is now missing is removed.
        dialect: For scripts, as in `from_sql`.
        params: For scripts, as in `from_sql`.
        allow: Other folders that paths may lead into.
        progress: A function that is told the parts of the reading that are done, and their total.

    Returns:
        The preview. Read its `.changes` and `.conflicts`, and then save its `.workspace`, or its
        `.pick(changes)` for only some of them.

    >>> ws = tk.example("tutorial")
    >>> _ = tk.export(tk.update_job(ws, "start", priority=3), "newer.zip")
    >>> tk.import_into(ws, "newer.zip").workspace.jobs["start"].priority
    3
    """
    from toolkit.formats.vendors.reimporting import import_over

    given = Job.parse({"dialect": dialect, "params": params})
    allowed = allowed_places(allow)
    moves: tuple[Notice, ...] = ()
    with collector_paused(), progress_bar("Importing", "%", progress) as report:
        if isinstance(ws, str | os.PathLike):
            ws = _opened(real_path(ws), source, allowed)
            moves = ws.notices if ws.origin.file else ()
        allowed = (*require_workspace(ws).origin.allowed, *allowed)
        if dialect or params:
            path = real_path(source)
            options = options_for(ws, path if path.is_dir() else None)
            options = options._replace(dialect=given.dialect, params=given.params)
            fresh = load_scripts(path, allowed, options, report)
        else:
            fresh = load_source(source, allowed, report, into=ws)
        preview = import_over(ws, fresh, complete=complete)
    preview.moves = moves
    return preview


def _opened(file: Path, source: Source, allowed: tuple[Path, ...]) -> Workspace:
    try:
        return load_source(file, allowed)
    except ToolkitError as error:
        is_folder = isinstance(source, str | os.PathLike) and real_path(source).is_dir()
        if error.code != "no-such-file" or not is_folder or not file.is_file():
            raise
    from toolkit.formats.scripts.moves import load_after_moves  # it imports the SQL parser

    return load_after_moves(file, real_path(source), allowed)


def export(
    ws: Workspace, path: PathLike, *, project: str | None = None, overwrite: bool = False
) -> "Exported":
    """Write a zip in the format of the workspace's vendor.

    Secrets that an import moved to the side file go back into the code. If one is missing, nothing
    is written.

    Args:
        ws: The workspace.
        path: The zip to write.
        project: On DataWorks, the name of the project that will import the zip. The default is the
            project that the jobs were imported from, or else the workspace's name, with a notice.
        overwrite: Whether to replace a file that is no earlier export of the toolkit.

    Returns:
        A list of notices: what the format cannot express, and what the service would reject.

    >>> exported = tk.export(tk.example("tutorial"), "tutorial.zip", project="shop_dev")
    >>> exported.project, exported.rejected
    ('shop_dev', False)
    """
    from toolkit.formats.vendors.exporting import export_workspace

    with collector_paused():
        target = real_path(path)
        return export_workspace(require_workspace(ws), target, project=project, overwrite=overwrite)


def from_sql(
    folder: PathLike,
    platform: str = "dataworks",
    dialect: str | None = None,
    params: Mapping[str, str] | str | None = None,
    *,
    allow: Places = (),
    progress: Progress | None = None,
) -> Workspace:
    """A workspace with a job for each script that writes, linked by the tables that they share.

    The scripts stay as they are. All that had to be guessed is in the workspace's `notices`.

    Args:
        folder: A folder or zip of `.sql` and `.hql` files, at any depth.
        platform: `dataworks` or `dataarts`.
        dialect: The scripts' dialect, such as `maxcompute`, `hive` or `spark`. Default: detected.
        params: Values for the scripts' parameters, in place of the usual ones.
        allow: Other folders that links among the files may lead into.
        progress: Told the files that are done and their total, in place of a progress bar.

    >>> from pathlib import Path
    >>> _ = Path("orders.sql").write_text("INSERT OVERWRITE TABLE orders SELECT id FROM raw")
    >>> _ = Path("report.sql").write_text("INSERT OVERWRITE TABLE report SELECT id FROM orders")
    >>> [link.job for link in tk.from_sql(".").jobs["report"].depends_on]
    ['orders']
    """
    platform = Workspace.parse({"platform": platform, "jobs": {}}).platform
    given = Job.parse({"dialect": dialect, "params": params})
    options = ScriptOptions(platform, given.dialect, given.params)
    with collector_paused(), progress_bar("Importing", "file", progress) as report:
        return load_scripts(real_path(folder), allowed_places(allow), options, report)

"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

import toolkit as tk
from toolkit.cli.output import show_some_notices
from toolkit.text.messages import Message

Source = Annotated[
    Path,
    typer.Argument(help="A workspace file, or a vendor's file, folder or zip.", metavar="FILE"),
]
DataTimestamp = Annotated[
    str, typer.Option("--data-timestamp", "-d", help="The day before the run day.")
]
Start = Annotated[str | None, typer.Option(help="For minute and hour jobs, the first time of day.")]
End = Annotated[str | None, typer.Option(help="For minute and hour jobs, the last time of day.")]
Days = Annotated[int, typer.Option(help="How many data timestamps.")]
Allow = Annotated[
    list[Path] | None, typer.Option(help="Another folder that the workspace's paths may lead into.")
]
StoreAt = Annotated[
    Path | None, typer.Option("--store", help="Default: beside a workspace file, or else here.")
]
NoStore = Annotated[bool, typer.Option("--no-store", help="Do not keep the run.")]
Gantt = Annotated[
    Path | None,
    typer.Option("--gantt", "--report", help="Draw the run in this .html or .png file."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def load_workspace(source: Path, allow: list[Path] | None) -> Any:
    ws = tk.load(source, allow=allow or ())
    show_some_notices(ws)
    return ws


def store_for(ws: Any, store: Path | None, no_store: bool) -> Path | None:
    """A vendor's export is not ours to write beside."""
    if no_store and store:
        raise tk.ToolkitError(
            Message("exclusive-arguments", "--store and --no-store exclude each other"), "keep one"
        )
    return None if no_store else store or (ws.origin.folder if ws.origin.file else Path.cwd())

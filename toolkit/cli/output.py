"""What commands print, and their exit codes."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import typer

import toolkit as tk

DONE = 0
FOUND_ERRORS = 1
REJECTED = 2
UNCHECKED = 3

_NOTICES_OF_A_SORT = 2


def show_notices(ws: Any) -> None:
    for notice in ws.notices:
        typer.echo(remark(*notice), err=True)


def show_some_notices(ws: Any) -> None:
    """For a command that only reads an import: a few of each sort, and how many more there are."""
    by_code = defaultdict(list)
    for notice in ws.notices:
        by_code[notice.kind, notice.code].append(notice)
    for (kind, _), notices in by_code.items():
        shown = notices if len(notices) <= _NOTICES_OF_A_SORT + 1 else notices[:_NOTICES_OF_A_SORT]
        for notice in shown:
            typer.echo(remark(*notice), err=True)
        if more := len(notices) - len(shown):
            typer.echo(f"{kind}: and {more:,} more like that; `toolkit import` lists all", err=True)


def remark(kind: str, job: str, message: str) -> str:
    return ": ".join(filter(None, (kind, job, message)))


def show_run(run: Any, gantt: Path | None, as_json: bool, details: tuple[str, ...]) -> None:
    drawn = None
    if gantt:
        drawn = (
            tk.to_png(tk.gantt(run), gantt)
            if gantt.suffix.lower() == ".png"
            else tk.report(run, gantt)
        )
    if as_json:
        print_json(
            {"run_id": run.run_id, "gantt": drawn, **{name: getattr(run, name) for name in details}}
        )
        return
    typer.echo(repr(run))
    if run.run_id:
        typer.echo(f"\nStored as run {run.run_id}.")
    if drawn:
        typer.echo(f"Drawn in {drawn}.")


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, ensure_ascii=False, default=_for_json))


def _for_json(value: Any) -> object:
    """A table becomes a list of rows, and a time ISO text with its zone."""
    if hasattr(value, "columns"):
        return value.astype(object).where(value.notna(), None).to_dict("records")
    return value.isoformat() if hasattr(value, "isoformat") else str(value)

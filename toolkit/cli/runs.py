"""Commands that simulate, and that answer questions about a night."""

from pathlib import Path
from typing import Annotated

import typer

import toolkit as tk
from toolkit.cli.options import (
    Allow,
    DataTimestamp,
    Days,
    End,
    Gantt,
    Json,
    NoStore,
    Source,
    Start,
    StoreAt,
    load_workspace,
    store_for,
)
from toolkit.cli.output import FOUND_ERRORS, UNCHECKED, print_json, show_run
from toolkit.text.messages import Message

WhatIfs = Annotated[Path | None, typer.Option(help="A YAML file of what-ifs.")]
Seed = Annotated[int, typer.Option(help="Which random night to draw.")]
Typical = Annotated[
    bool, typer.Option("--typical", help="The typical night: median durations, no random failure.")
]


def simulate(
    source: Source,
    data_timestamp: DataTimestamp,
    days: Days = 1,
    scenario: WhatIfs = None,
    seed: Seed = 0,
    typical: Typical = False,
    warm_up: Annotated[
        int | None,
        typer.Option(help="Earlier days to simulate too. By default, all that can matter."),
    ] = None,
    strict: Annotated[
        bool,
        typer.Option(
            "--strict",
            help="Exit 1 if an instance or baseline goes wrong; 3 if a baseline rests on a guess.",
        ),
    ] = False,
    gantt: Gantt = None,
    store: StoreAt = None,
    no_store: NoStore = False,
    allow: Allow = None,
    as_json: Json = False,
) -> None:
    """Simulate the night of a data timestamp."""
    from toolkit.display.summary import TROUBLE

    ws = load_workspace(source, allow)
    run = tk.simulate(
        ws,
        data_timestamp,
        days,
        _what_ifs(scenario),
        seed=None if typical else seed,
        warm_up=warm_up,
        store=store_for(ws, store, no_store),
    )
    show_run(run, gantt, as_json, ("instances", "alarms", "baselines", "logs"))
    statuses = set(run.baselines["status"]) if strict else set()
    if "breached" in statuses or (strict and run.instances["state"].isin(TROUBLE).any()):
        raise typer.Exit(FOUND_ERRORS)
    if "unknown" in statuses:
        raise typer.Exit(UNCHECKED)


def _what_ifs(file: Path | None) -> "tk.Scenario | None":
    from toolkit.formats.workspace.scenario import read_scenario

    return read_scenario(file) if file else None


def preview(
    source: Source,
    job: str,
    data_timestamp: DataTimestamp,
    start: Start = None,
    end: End = None,
    allow: Allow = None,
    as_json: Json = False,
) -> None:
    """Show each instance's parameter values."""
    from toolkit.display.rendering import plain_table

    values = tk.preview(load_workspace(source, allow), job, data_timestamp, start, end)
    if as_json:
        print_json(values)
        return
    shown = values[["scheduled", "node", "name", "expression", "value", "scope", "note"]].dropna(
        axis=1, how="all"
    )
    typer.echo(
        plain_table(shown, most=len(shown))
        or f"{job} has no parameters, or no instance for that data timestamp. "
        "`toolkit lint` names each variable that has no value."
    )


def why(
    source: Source,
    job: str,
    data_timestamp: Annotated[
        str | None,
        typer.Option(
            "--data-timestamp",
            "-d",
            help="The day before the run day. Default: the history's last.",
        ),
    ] = None,
    scheduled: Annotated[
        str | None, typer.Option(help="Which instance. By default, the one that fared worst.")
    ] = None,
    history: Annotated[
        Path | None, typer.Option(help="A CSV or xlsx file of runs: explain the real night.")
    ] = None,
    scenario: WhatIfs = None,
    seed: Seed = 0,
    typical: Typical = False,
    allow: Allow = None,
    as_json: Json = False,
) -> None:
    """Explain why a job started late or never ran, or why a baseline was missed."""
    from toolkit.charts.captions import describe_night, describe_what_ifs
    from toolkit.engine import describe_guesses

    if history and (scenario or seed or typical):
        problem = Message("exclusive-arguments", "a real night has no seed and no what-ifs")
        raise tk.ToolkitError(problem, "leave out --history, or --scenario, --seed and --typical")
    ws = load_workspace(source, allow)
    if history:
        run = tk.actual(ws, history, data_timestamp)
    elif data_timestamp:
        drawn = None if typical else seed
        run = tk.simulate(ws, data_timestamp, scenario=_what_ifs(scenario), seed=drawn)
    else:
        problem = Message("no-night", "there is no night to explain")
        raise tk.ToolkitError(problem, "give a data timestamp with -d, or a file with --history")
    answer = tk.why(run, job, scheduled)
    night = " · ".join(
        filter(None, [describe_night(run.record), describe_what_ifs(run.record.request)])
    )
    sentences = [*answer.sentences, *describe_guesses(run.record.guesses())]
    if as_json:
        details = {"root": answer.root, "causes": answer.causes, "table": answer.table}
        print_json({"night": night, "sentences": sentences, **details})
    else:
        typer.echo("\n".join([night, *sentences]))


def risk(
    source: Source,
    data_timestamp: DataTimestamp,
    nights: Annotated[int, typer.Option(help="How many random nights to simulate.")] = 1000,
    seed: Annotated[int, typer.Option(help="Which nights to draw.")] = 0,
    scenario: WhatIfs = None,
    so_far: Annotated[
        Path | None, typer.Option(help="A CSV or xlsx file of what has run tonight.")
    ] = None,
    now: Annotated[
        str | None, typer.Option(help="Up to when --so-far counts. By default, its last time.")
    ] = None,
    target: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Exit 1 if a baseline's chance is below this, as in 0.95."),
    ] = None,
    allow: Allow = None,
    as_json: Json = False,
) -> None:
    """Give each baseline's chance of being met. Exit 3 if one rests on a guess."""
    from toolkit.charts.captions import describe_what_ifs

    answer = tk.risk(
        load_workspace(source, allow),
        data_timestamp,
        nights,
        seed,
        scenario=_what_ifs(scenario),
        so_far=so_far,
        now=now,
    )
    sentences = [*filter(None, [describe_what_ifs(answer.request)]), *answer.sentences]
    if as_json:
        tables = {"baselines": answer.baselines, "blame": answer.blame, "alarms": answer.alarms}
        print_json({"sentences": sentences, **tables, "watch": answer.watch})
    else:
        typer.echo("\n".join(sentences))
    if target is not None and (answer.baselines["on_time"] < target).any():
        raise typer.Exit(FOUND_ERRORS)
    if any(answer.guesses.values()):
        raise typer.Exit(UNCHECKED)


COMMANDS = (simulate, preview, why, risk)

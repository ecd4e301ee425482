"""The condition on an edge of a pipeline."""

import datetime as dt
import re
from contextlib import suppress
from typing import Any

from toolkit.model import ToolkitError
from toolkit.model.errors import quote
from toolkit.model.values import localise
from toolkit.platforms import platform_of
from toolkit.platforms.parameters.scope import NeedsRun, Scope
from toolkit.platforms.pipelines import status_conditions
from toolkit.text.messages import Message
from toolkit.widgets.canvas.subjects import Pipeline
from toolkit.widgets.core.edits import Edit

_EXPRESSION = re.compile(r"[#$]\{")


def condition_of(pipeline: Pipeline, source: str, target: str) -> dict[str, Any]:
    """What the dialog starts from."""
    node = pipeline.node(target)
    return {
        "text": node.when.get(source, ""),
        "skip": node.skip,
        "go_on": pipeline.node(source).on_failure == "ignore",
        "go_on_otherwise": _ignored_anyway(pipeline, source, target),
        "usual": status_conditions(pipeline.workspace, source),
    }


def _ignored_anyway(pipeline: Pipeline, source: str, target: str) -> bool:
    """Whether the source's failure is ignored, and not only for the sake of this edge."""
    if pipeline.node(source).on_failure != "ignore":
        return False
    nodes = pipeline.holder.nodes.items()
    succeeded = status_conditions(pipeline.workspace, source).get("succeeded")
    watching = {name for name, node in nodes if node.when.get(source, succeeded) != succeeded}
    return watching != {target}


def set_condition(
    pipeline: Pipeline, source: str, target: str, day: dt.date, *, text: str, skip: str, go_on: bool
) -> list[Edit]:
    """Empty text leaves a plain edge.

    `go_on` ignores the source's failure, without which no condition can see it.
    """
    node = pipeline.node(target)
    text = text.strip()
    keys: dict[str, Any] = {"when": {**node.when, source: text}}
    if text:
        if not _EXPRESSION.search(text) and text.lower() not in ("true", "false"):
            template = "{text} holds no expression, so it is never true"
            problem = Message("constant-condition", template, text=quote(text))
            raise ToolkitError(problem, "write one such as #{Job.getParam('mode') == 'full'}")
        scope = Scope(
            pipeline.workspace, pipeline.job, localise(day, pipeline.workspace.zone), target
        )
        with suppress(NeedsRun):
            platform_of(pipeline.workspace).expressions.holds(text, scope)
    else:
        del keys["when"][source]
        keys = {"when": keys["when"] or None} | (
            {} if source in node.after else {"after": [*node.after, source]}
        )
    if skip != node.skip:
        keys["skip"] = None if skip == "all" else skip
    edits = [pipeline.update(target, **keys)]
    if go_on != (pipeline.node(source).on_failure == "ignore"):
        edits.append(pipeline.update(source, on_failure="ignore" if go_on else None))
    return edits

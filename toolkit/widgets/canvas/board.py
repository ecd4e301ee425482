"""The drawing surface. Python owns the graph; the browser draws what is in view and sends
operations.
"""

import json
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import traitlets

from toolkit.cache.collector import collector_paused
from toolkit.editing.nodes import has_own_work
from toolkit.widgets.canvas.placing import Box, Link, Point, places_of
from toolkit.widgets.canvas.subjects import EditableGraph, Pipeline
from toolkit.widgets.canvas.tables import LineageGraph
from toolkit.widgets.core.bundle import bundle_js
from toolkit.widgets.core.rpc import RpcWidget

_MAX_OFFERED = 500


class Board(RpcWidget):
    _esm = bundle_js(Path(__file__).parent / "board.js")
    _css = (Path(__file__).parent / "canvas.css").read_text(encoding="utf-8")

    graph = traitlets.Unicode().tag(sync=True)
    """JSON, like `paint`: it is quicker to send than a mapping."""
    paint = traitlets.Unicode("{}").tag(sync=True)
    chosen = traitlets.Unicode().tag(sync=True)
    """The session's job or node."""
    clipboard = traitlets.Unicode().tag(sync=True)
    """Whether a "job" or a "node" can be pasted."""

    @collector_paused()
    def show(self, subject: EditableGraph, seen: Mapping[str, Point]) -> dict[str, Point]:
        """Draw a graph, and give the places of its boxes."""
        about = {"view": subject.job, "job": subject.job, "noun": subject.noun}
        pipeline = _of_pipeline(subject) if isinstance(subject, Pipeline) else {}
        about |= pipeline
        return self._draw(subject.boxes(), subject.links(), seen, types=subject.types(), **about)

    def show_lineage(self, view: str, graph: LineageGraph) -> None:
        about = {"view": view, "job": None, "noun": "table", "readOnly": True}
        self._draw(graph.boxes, graph.links, {}, types={}, **about)

    def _draw(
        self, boxes: list[Box], links: list[Link], seen: Mapping[str, Point], **about: object
    ) -> dict[str, Point]:
        places = places_of(boxes, links, seen)
        graph = {
            "notes": [],
            **about,
            "boxes": [_written(box, places[box.id]) for box in boxes],
            "links": [
                [link.source, link.target, link.label, link.title, link.earlier] for link in links
            ],
        }
        self.graph = json.dumps(
            graph, ensure_ascii=False, separators=(",", ":"), check_circular=False
        )
        return places


def _written(box: Box, at: Point) -> Sequence[object]:
    return [box.id, box.name, box.detail, *at, *box.size, box.room[1], box.notes, box.offers]


def _of_pipeline(pipeline: Pipeline) -> dict[str, Any]:
    jobs = pipeline.workspace.jobs.items()
    free = (
        name
        for name, job in jobs
        if name != pipeline.job and not any(n.subjob for n in job.nodes.values())
    )
    return {
        "notes": pipeline.holder.notes,
        "conditions": pipeline.has_conditions,
        "ownCode": has_own_work(pipeline.holder),
        "subjobs": list(islice(free, _MAX_OFFERED)),
    }

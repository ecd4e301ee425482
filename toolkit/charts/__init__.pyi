from .drawing import Drawing
from .gantt.before_after import Overlay, comparison
from .gantt.figure import draw
from .gantt.view import GROUPINGS, Page, View
from .graph import instance_graph
from .grid import day_grid
from .slots import draw_with_slots, slot_chart
from .timeline import Timeline

__all__ = [
    "GROUPINGS",
    "Drawing",
    "Overlay",
    "Page",
    "Timeline",
    "View",
    "comparison",
    "day_grid",
    "draw",
    "draw_with_slots",
    "instance_graph",
    "slot_chart",
]

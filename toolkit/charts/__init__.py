"""Plotly figures, as pure functions of a run's record.

A `Timeline` is prepared once for a record. `draw(timeline, view)` then gives each `View` of it as a
`Drawing`, whose `figure()` is a plain Plotly figure.
"""

import lazy_loader

# The names are listed in __init__.pyi, so that a caption can be had without importing Plotly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

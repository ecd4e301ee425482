"""Rehearse a DataWorks or DataArts Studio job schedule before you deploy it.

Each public name is imported on first use, so that `import toolkit` is instant.
"""

import lazy_loader

from toolkit.cache.collector import collector_paused as _collector_paused

# The names are listed in __init__.pyi, where editors and type checkers read them too.
_imported, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = _collector_paused()(_imported)

"""The one reader of CSV, xlsx and Parquet files: sample rows and run histories."""

from toolkit.formats.tabular.cells import ColumnKind, plain_time
from toolkit.formats.tabular.damage import PARTITION_NAMES
from toolkit.formats.tabular.reading import read_cells, read_sample

__all__ = ["PARTITION_NAMES", "ColumnKind", "plain_time", "read_cells", "read_sample"]

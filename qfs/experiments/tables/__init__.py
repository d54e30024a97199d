"""Tables as people save them: CSV, TSV, Excel and Parquet."""

from qfs.experiments.tables.reader import read_table
from qfs.experiments.tables.table import Table

__all__ = ["Table", "read_table"]

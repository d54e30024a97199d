"""Tables as people save them: CSV, TSV, Excel and Parquet."""

from qfs.data.reader import read_table
from qfs.data.table import Table

__all__ = ["Table", "read_table"]

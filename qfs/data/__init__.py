"""Tables as people save them: CSV, TSV, ARFF, Excel and Parquet.

``reader`` undoes a file's ``compression``, takes its rows from ``formats`` or ``weka``, finds the
data among them with ``outline`` and ``totals``, and parses ``values`` and ``cells`` into a
``Table``. ``roles`` and ``features`` choose its columns, and ``encoding`` turns those, ``dates``
included, into a model's input.
"""

from qfs.data.reader import read_table
from qfs.data.table import Table

__all__ = ["Table", "read_table"]

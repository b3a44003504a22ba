"""Tables in files: reading them as people save them, and writing them safely."""

from sacrsa_gym.tables.columns import Columns, read_columns
from sacrsa_gym.tables.labels import printable, protect, restore
from sacrsa_gym.tables.table import Table, TableLike, read_table
from sacrsa_gym.tables.writing import atomic_write, write_csv

__all__ = [
    "Columns",
    "Table",
    "TableLike",
    "atomic_write",
    "printable",
    "protect",
    "read_columns",
    "read_table",
    "restore",
    "write_csv",
]

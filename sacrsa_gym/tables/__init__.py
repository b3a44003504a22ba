"""Tables in files: reading them as people save them, and writing them safely.

`table.py` turns any file into rows, through the module for its format: `delimited.py`,
`workbooks.py` or `json_records.py`. `numbers.py` and `labels.py` read single cells, and
`columns.py` reads a table by its headings.
"""

from sacrsa_gym.tables.columns import Columns, read_columns
from sacrsa_gym.tables.delimited import write_csv
from sacrsa_gym.tables.files import atomic_write, names_file
from sacrsa_gym.tables.labels import printable
from sacrsa_gym.tables.table import TableLike

__all__ = [
    "Columns",
    "TableLike",
    "atomic_write",
    "names_file",
    "printable",
    "read_columns",
    "write_csv",
]

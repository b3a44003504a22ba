"""Tables in files: reading them as people save them, and writing them safely."""

from sacrsa_gym.tables.labels import protect, restore
from sacrsa_gym.tables.writing import atomic_write, write_csv

__all__ = ["atomic_write", "protect", "restore", "write_csv"]

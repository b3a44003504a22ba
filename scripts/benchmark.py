"""Time sacrsa beside its peers, and print a Markdown table for each subject.

python scripts/benchmark.py [SUBJECT ...]

Peers are in the dependency group `peers`. Run it on a quiet machine.
"""

import argparse
import importlib
from pathlib import Path

HEADER = ["Job", "sacrsa", "Peer", "Ratio (range)", "Target", "Note"]


def main() -> None:
    modules = (Path(__file__).parent / "benchmarks").glob("*.py")
    subjects = sorted(path.stem for path in modules if "\ndef rows(" in path.read_text("utf-8"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subjects", nargs="*", help=f"any of {', '.join(subjects)}; all if none")
    for subject in parser.parse_args().subjects or subjects:
        if subject not in subjects:
            parser.error(f"unknown subject {subject!r}; choose from {', '.join(subjects)}")
        print(f"\n### {subject}\n\n| {' | '.join(HEADER)} |\n{'|---' * len(HEADER)}|")
        for row in importlib.import_module(f"benchmarks.{subject}").rows():
            print(f"| {' | '.join(row.cells())} |", flush=True)


if __name__ == "__main__":
    main()

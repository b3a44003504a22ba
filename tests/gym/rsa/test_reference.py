"""Tables computed by other programs: WebPPL, memo, rdrsa and mpmath."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from sacrsa_gym.rsa import solve


def cases(name):
    path = Path(__file__).parents[2] / "reference" / name
    return [
        pytest.param(case, int(depth), tables, id=f"{case['name']}-{depth}")
        for case in json.loads(path.read_text())
        if "lexica" not in case  # Lexical uncertainty is a listener, and is tested as one.
        for depth, tables in case["depths"].items()
    ]


def check(case, depth, tables, tolerance):
    solution = solve(case["game"], depth=depth, **case["options"])
    for name, expected in tables.items():
        assert_allclose(getattr(solution, name), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize(("case", "depth", "tables"), cases("rsa_tables.json"))
def test_published_implementations(case, depth, tables):
    check(case, depth, tables, 1e-9)


@pytest.mark.parametrize(("case", "depth", "tables"), cases("deep_recursion.json"))
def test_games_where_float64_goes_wrong(case, depth, tables):
    check(case, depth, tables, 1e-6)


@pytest.mark.parametrize(
    ("case", "depth", "tables"), [c for c in cases("rsa_tables.json") if c.values[1] >= 200]
)
def test_the_limit_is_the_deepest_reference(case, depth, tables):
    check(case, None, tables, 1e-9)

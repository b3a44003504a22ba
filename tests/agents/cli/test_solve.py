"""The variants of `sacrsa solve`."""

import json

import pytest
from numpy.testing import assert_allclose
from typer import Typer
from typer.testing import CliRunner

from sacrsa_agents.cli.solve import solve as command
from sacrsa_gym import solve


def printed(*arguments):
    app = Typer()
    app.command()(command)
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


@pytest.mark.parametrize(
    ("arguments", "variant"),
    [
        (["--semantics", "exponential"], {"semantics": "exponential"}),
        (["--incremental"], {"incremental": True}),
        (["--word-costs", "{blue=0.5}"], {"word_costs": {"blue": 0.5}}),
        (
            ["--latents", "{weights=[1], informativeness=[2]}"],
            {"rationality": 2},
        ),
    ],
)
def test_each_variant_reaches_solve(arguments, variant):
    found = json.loads(printed("overspecification", *arguments, "--json"))["speaker"]
    assert_allclose(found, solve("overspecification", **variant).speaker)
    assert abs(found - solve("overspecification").speaker).max() > 0.01


def test_latents_are_shown_by_name():
    arguments = ["scope", "--latents", "scope", "--rationality", "1", "--rationality", "3"]
    found = json.loads(printed(*arguments, "--json"))["posteriors"]["scope"]
    assert found["values"] == ["surface", "inverse"]
    assert_allclose(found["listener"][1], solve("scope", 3, latents="scope").posterior("scope"))
    assert printed(*arguments).count("belief about question") == 2
    assert "add --latents scope" in printed("scope")

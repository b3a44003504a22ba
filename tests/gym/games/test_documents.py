import json

import pytest

from sacrsa_gym.games import Game, as_game


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (path := tmp_path / "game.json").write_text(text, encoding)
        return Game.load(path)

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_ragged_lexicon(load, encoding):
    text = '{"none": {"0": true}, "some": {"1": 1, "2": "1", "3": 1.0, "0": null}, "all": {"3": 1}}'
    assert load(text, encoding) == as_game(json.loads(text)) == Game.named("scalar")


def test_lexicon_with_long_rows(load):
    game = Game.random(3, 150, density=0.5)
    assert load(game.to_frame().to_json(orient="index")) == game


def test_any_word_can_be_an_utterance_inside_truth(load):
    words = ("truth", "version", "prior", "format")
    assert load(json.dumps({"truth": {word: {"a": 1} for word in words}})).utterances == words


def test_plain_arguments(load):
    assert load('{"truth": [[1, 0], [1, 1]], "prior": [1, 3]}') == Game([[1, 0], [1, 1]], [1, 3])


def test_arguments_by_label():
    truth = {"short": {"frequent": 1, "rare": 1}, "long": {"rare": 1, "frequent": 1}}
    game = {"truth": truth, "prior": {"rare": 1, "frequent": 2}, "costs": {"long": 2, "short": 1}}
    assert as_game(game) == Game.named("horn")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": "sacrsa-game", "version": 2, "new": 1}', "version 2, .*Upgrade"),
        ('{"format": "other", "truth": [[1]]}', "Unknown format 'other'"),
        ('{"x": {"a": 1,}}', "game.json, line 1, column 1[45]: not valid JSON"),
        ('{"x": {"a": 1, "b": -1}}', "game.json: 'x', 'b': -1 is negative"),
        ('{"x": {"a": NaN}}', "'x', 'a': 'NaN' is not a number"),
        ('{"x": {"a": [1]}}', "'x', 'a': .* is not a number"),
        ('{"x": {"a": 1}, "x": {"b": 1}}', "'x' is repeated"),
        ('{"x": {"a": 1}, "y": 1}', "'y' must hold"),
        ('{"prior": [1]}', 'needs a "truth" table'),
        ('{"truth": {"x": {"a": 1, "b": 1}}, "prior": {"a": 1}}', "no weight for 'b'"),
        ("[[1, 0]]", "A game must be"),
        ("[" * 100_000, "game.json"),
        (json.dumps({f"u{i}": {f"m{i}": 1} for i in range(8000)}), "too large"),
    ],
    ids=lambda value: value[:24],
)
def test_mistakes_are_named(load, text, message):
    with pytest.raises(ValueError, match=message):
        load(text)

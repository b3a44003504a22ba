import contextlib
import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sacrsa_agents import fit
from sacrsa_agents.cli import main

FIXED = {"rationality": 1, "depth": 1, "lapse": 0.1, "resamples": 0}
COUNTS = """\
task,meaning,utterance,count
comprehension,blue square,blue,7.5
comprehension,blue circle,blue,2.5
production,green square,green,4
"""
HEARD = {"blue square": 7.5, "blue circle": 2.5, "green square": 0}


def heard(result):
    cells = result.cells[result.cells["task"] == "comprehension"]
    return dict(zip(cells["meaning"], cells["count"], strict=True))


def test_single_trials_in_any_order_equal_their_counts(shapes, heard_blue):
    counts = heard_blue(7, 3, 1)
    trials = counts.loc[counts.index.repeat(counts["count"])].drop(columns=["count", "task"])
    from_trials = fit(trials[::-1], shapes, task="comprehension", **FIXED)
    assert from_trials.cells.equals(fit(counts, shapes, **FIXED).cells)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (COUNTS, "utf-8"),
        (COUNTS.replace(",", ";").replace(".", ","), "utf-8-sig"),
        (COUNTS.replace(",", "\t"), "utf-16"),
        ("Experiment 1\n\n" + COUNTS.replace("count", " Count ").replace("comp", "Comp"), "utf-8"),
    ],
)
def test_files_as_people_save_them(shapes, file, text, encoding):
    assert heard(fit(file(text, encoding=encoding), shapes, **FIXED)) == HEARD


def test_a_spreadsheet_with_mapped_columns_and_numbers_as_labels(tmp_path):
    frame = pd.DataFrame({"Word": ["none", "some", "some"], "Apples": [0, 1, 3], "N": [5, 4, 1]})
    frame.to_excel(tmp_path / "data.xlsx", index=False)
    columns = {"utterance": "Word", "meaning": "Apples", "count": "N"}
    for data in (frame, tmp_path / "data.xlsx"):
        result = fit(data, "scalar", task="comprehension", columns=columns, **FIXED)
        assert list(result.cells["count"]) == [5, 0, 0, 0, 0, 4, 0, 1]


@pytest.mark.parametrize(
    "name", ["responses", "num", "votes", "times", "n_trials", "N subjects", "subjects", "n_rows"]
)
def test_a_column_that_could_be_counts_is_asked_about(shapes, file, name):
    data = file(COUNTS.replace("count", name))
    with pytest.raises(ValueError, match=f"map it with count={name.lower()}"):
        fit(data, shapes, **FIXED)
    assert heard(fit(data, shapes, columns={"count": name}, **FIXED)) == HEARD


def test_counts_that_are_split_by_another_column_are_asked_about(shapes, heard_blue):
    data = pd.concat(heard_blue(3, 1).assign(batch=batch) for batch in (1, 2))
    with pytest.raises(ValueError, match="but has 'anzahl'"):
        fit(data.rename(columns={"count": "anzahl"}), shapes, **FIXED)


def test_counts_of_two_experiments_in_one_table_are_asked_about(shapes, heard_blue):
    data = pd.concat([heard_blue(3, 1), heard_blue(5, 2)]).rename(columns={"count": "k"})
    with pytest.raises(ValueError, match="map it with count=k"):
        fit(data, shapes, **FIXED)


def single_trials(**columns):
    meanings = ["blue square", "blue circle", "blue square"] * 8
    return pd.DataFrame({"task": "listener", "utterance": "blue", "meaning": meanings, **columns})


@pytest.mark.parametrize(
    "name", ["participant_id", "subject", "subj_index", "workerid", "ID", "vp", "gameid"]
)
@pytest.mark.parametrize("people", [list("abcd"), [11, 12, 13, 14]])
def test_a_column_that_could_be_participants_is_asked_about(shapes, name, people):
    data = single_trials(**{name: people * 6})
    with pytest.raises(ValueError, match=f"map it with participant={name.lower()}"):
        fit(data, shapes, **FIXED)
    assert len(fit(data, shapes, columns={"participant": name}, **FIXED).by_participant()) == 4


def test_harmless_columns_pass_and_are_listed(shapes):
    data = single_trials(rt=range(500, 524), trial=[1, 2, 3, 4] * 6, lab="A", right=[1, 0, 1] * 8)
    assert "Columns not used: rt, trial, lab, right." in fit(data, shapes, **FIXED).notes


@pytest.mark.parametrize("name", ["confidence", "itemid", "num_words", "n_distractors"])
@pytest.mark.parametrize("people", [{}, {"participant": range(240)}])
def test_a_measurement_of_each_trial_passes(shapes, name, people):
    data = pd.concat([single_trials()] * 10).assign(distractor_type="same", **people)
    data[name] = np.random.default_rng(0).integers(1, 6, len(data))
    assert f"Columns not used: distractor_type, {name}." in fit(data, shapes, **FIXED).notes


@pytest.mark.parametrize(
    ("role", "cell"),
    [
        ("scene", "blue square|blue circle"),
        ("scene", "['blue square', 'blue circle']"),
        ("alternatives", "blue; circle"),
        ("distractors", "blue circle"),
    ],
)
def test_a_column_that_could_change_the_scene_is_asked_about(shapes, role, cell):
    with pytest.raises(ValueError, match=f"map it with {role}=shown"):
        fit(single_trials(shown=cell), shapes, **FIXED)
    fit(single_trials(shown=cell), shapes, columns={role: None}, **FIXED)


def test_a_frame_may_hold_its_scenes_as_lists(shapes):
    scene = ["blue square", "blue circle", "blue circle"]
    listed, joined = (single_trials(scene=[x] * 24) for x in (scene, "|".join(scene)))
    assert fit(listed, shapes, **FIXED).cells.equals(fit(joined, shapes, **FIXED).cells)


def test_an_unknown_distractor_is_named_by_its_own_column(shapes):
    data = single_trials(target="blue square", distractor1="blue circle", distractor2="red")
    with pytest.raises(ValueError, match=r"\('distractor2'\): Unknown meaning 'red'"):
        fit(data, shapes, **FIXED)


def test_json_records_and_the_task_interpretation(shapes, file):
    records = pd.read_csv(file(COUNTS.replace("comprehension", "Interpretation")))
    assert (
        heard(fit(file(records.to_json(orient="records"), "data.json"), shapes, **FIXED)) == HEARD
    )


def test_unknown_answers_are_refused_or_left_out_and_counted(shapes, file):
    data = file(COUNTS + "production,green square,other,3\ncomprehension,,green,1\n")
    with pytest.raises(ValueError, match=r"row 5.*'other'.*skip_unknown=True"):
        fit(data, shapes, **FIXED)
    result = fit(data, shapes, skip_unknown=True, **FIXED)
    assert result.left_out == {"other": 3, "": 1}
    assert result.cells.equals(fit(file(COUNTS), shapes, **FIXED).cells)
    assert "Left out as unknown answers: 4 choices" in repr(result)


def test_priors_from_a_table(shapes, heard_blue, file):
    data = pd.concat(heard_blue(3, 1).assign(condition=name) for name in ("x", "y"))
    table = file("green square,condition,blue circle,blue square\n1,y,2,3\n1,x,8,1\n")
    from_table = fit(data, shapes, priors=table, **FIXED)
    assert from_table.cells.equals(
        fit(data, shapes, priors={"x": [1, 8, 1], "y": [3, 2, 1]}, **FIXED).cells
    )
    assert from_table.cells["literal"][1] == pytest.approx(0.9 * 8 / 9 + 0.1 / 3)


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (COUNTS.replace(",green,", ",gren,"), {}, "row 4.*Did you mean 'green'"),
        (COUNTS.replace("production", "speaking"), {}, "row 4.*Unknown task"),
        (COUNTS.replace("2.5", "-2"), {}, "row 3.*count"),
        (COUNTS.replace("2.5", ""), {}, "row 3.*count"),
        (COUNTS.replace("count", "n"), {}, "map it with count=n"),
        (COUNTS.replace("count", "Percent"), {}, "map it with count=percent"),
        (COUNTS.replace("utterance", "word"), {}, "map it, as in utterance=word"),
        (COUNTS.replace("task", "phase"), {}, "no 'task' column, so give task"),
        (COUNTS, {"task": "production"}, "row 2.*Leave task out"),
        (COUNTS, {"columns": {"count": "votes"}}, "votes"),
        (COUNTS, {"columns": {"utterence": "word"}}, "Did you mean 'utterance'"),
        (COUNTS, {"columns": {"utterance": "meaning"}}, "both meaning and utterance"),
        (COUNTS, {"columns": {"condition": "utterance"}}, "both condition and utterance"),
        (COUNTS, {"priors": {"x": [1, 1, 1]}}, "no 'condition' column"),
        (COUNTS.splitlines()[0], {}, "no choices|no rows"),
        ("task,meaning,utterance,count\nproduction,blue square,blue,0\n", {}, "less than one"),
    ],
)
def test_bad_data_are_named(shapes, file, text, settings, message):
    with pytest.raises(ValueError, match=message):
        fit(file(text), shapes, **settings, **FIXED)


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({"tall": [1, 1, 1]}, "Unknown condition 'tal'. Did you mean 'tall'"),
        ({"tal": [1, 1]}, "condition 'tal'.*prior"),
        ({"tal": {"blue square": 1}}, "Give the meaning 'blue circle' a weight"),
        (pd.DataFrame({"condition": "tal", "blue square": [1, 2]}), "already has another prior"),
    ],
)
def test_bad_priors_are_named(shapes, heard_blue, priors, message):
    with pytest.raises(ValueError, match=message):
        fit(heard_blue(3, 1).assign(condition="tal"), shapes, priors=priors, **FIXED)


def test_rows_and_games_must_pair_up(shapes, heard_blue):
    data = heard_blue(3, 1, 1)
    with pytest.raises(ValueError, match="no 'game' column"):
        fit(data, {"a": shapes, "b": shapes}, **FIXED)
    with pytest.raises(ValueError, match="names 2 games"):
        fit(data.assign(game=["a", "a", "b"]), shapes, **FIXED)
    with pytest.raises(ValueError, match="Unknown game 'c'"):
        fit(data.assign(game=["a", "b", "c"]), {"a": shapes, "b": shapes}, **FIXED)
    with pytest.raises(ValueError, match="Unknown game 'c'"):
        fit(data.assign(game="c"), {"a": shapes}, **FIXED)


def test_damaged_files_load_or_raise_value_error(shapes, tmp_path):
    rng = random.Random(0)
    pieces = [b",", b";", b"\n", b'"', b"\0", b"\xff", b"-", b"1e999", b"nan", b"game", b"0", b""]
    loaded = 0
    for _ in range(100):
        data = bytearray(COUNTS.encode())
        for _ in range(rng.randint(1, 2)):
            start = rng.randrange(len(data))
            data[start : start + rng.choice([0, 0, 1, 30])] = rng.choice(pieces)
        (tmp_path / "data.csv").write_bytes(data)
        with contextlib.suppress(ValueError):
            assert fit(tmp_path / "data.csv", shapes, **FIXED).log_likelihood < 0
            loaded += 1
    assert 0 < loaded < 100


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["fit", *map(str, arguments)])
    printed = capsys.readouterr()
    return stop.value.code, printed.out + printed.err


def test_the_command_prints_the_fit_and_draws_it(capsys, shapes, file, tmp_path):
    shapes.save(tmp_path / "shapes.csv")
    data = file(COUNTS.replace("utterance", "word"))
    arguments = [data, tmp_path / "shapes.csv", "--column", "utterance=word", "--depth", "1"]
    arguments += ["--rationality", "0:8", "--resamples", "20"]
    code, text = run(capsys, *arguments, "--plot", tmp_path / "fit.png")
    assert code == 0
    assert all(words in text for words in ("Literal", "log_likelihood", "not identified"))
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")

    printed = json.loads(run(capsys, *arguments, "--json")[1])
    direct = fit(file(COUNTS), shapes, depth=1, rationality=(0, 8), resamples=20)
    assert printed["estimates"] == direct.estimates
    assert printed["literal"]["log_likelihood"] == direct.literal.log_likelihood


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("--depth", "1-3"),
        ("--column", "word"),
        ("--plot", "a.doc"),
        ("--free", "size=a"),
        ("--variant", "a"),
    ],
)
def test_the_command_names_a_bad_option(capsys, file, option, value):
    code, text = run(capsys, file(COUNTS), "frank_goodman", option, value)
    assert code == 2
    assert option in text


def test_the_command_fits_a_function_to_scenes(capsys, simulated, file, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(simulated.__file__).parent)
    trials = simulated.production(np.random.default_rng(0), 12, 600, 9, size=0.8, colour=0.9)
    trials = trials.assign(who=np.arange(600) % 3, condition=np.arange(600) // 300)
    categories = dict.fromkeys(simulated.OBJECTS, "both")
    table = pd.DataFrame(categories.items(), columns=["answer", "category"])
    code, text = run(
        capsys,
        file(trials.to_csv(index=False)),
        "fits_data:model",
        *("--free", "size=0.5:1", "--free", "colour=0.9", "--column", "participant=who"),
        *("--task", "production", "--semantics", "exponential", "--depth", 1, "--lapse", 0),
        *("--categories", file(table.to_csv(index=False), "categories.csv"), "--resamples", 20),
        *("--posterior", tmp_path / "draws.csv", "--by-participant", tmp_path / "people.csv"),
        "--compare",
    )
    assert code == 0
    assert all(words in text for words in ("pooled_correlation", "log_bayes_factor"))
    assert pd.read_csv(tmp_path / "draws.csv")["size"].mean() == pytest.approx(0.8, abs=0.06)
    assert list(pd.read_csv(tmp_path / "people.csv")["choices"]) == [200] * 3

import io

import openpyxl
import pandas as pd
import pytest

from sacrsa_gym.games import Game, limits, wide

GAME = Game(
    [[1, 0, 0.25], [0, 1, 0], [1, 1, 0]],
    prior=[2, 1, 1],
    costs=[0, 1.5, 0],
    utterances=["none", "NA", "très"],
    meanings=["007", "null", "blue square"],
)
CLEAN = (
    "utterance,007,null,blue square,cost\n"
    "none,1,0,0.25,0\nNA,0,1,0,1.5\ntrès,1,1,0,0\nprior,2,1,1,\n"
)
TRANSPOSED = (
    "Meaning,none,NA,très,prior\n007,1,0,1,2\nnull,0,1,1,1\nblue square,0.25,0,0,1\ncost,0,1.5,0,\n"
)
LONG = (
    "utterance,meaning,value,prior,cost\nnone,007,1,2,\nNA,null,1,1,1.5\n"
    "none,blue square,0.25,1,\ntrès,007,1,2,0\ntre\u0300s,null,1,,\n"
)


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        path = tmp_path / "game.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Game.load(path, **options)

    return load


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


def quoted(line):
    return ",".join(f'"{cell}"' for cell in line.split(","))


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


SAVED_AS = {
    "clean": lambda text: text,
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "semicolons": lambda text: "sep=;\n" + text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "Windows": lambda text: text.replace("e\u0300", "è").replace("\n", "\r\n").encode("cp1252"),
    "old Mac lines": lambda text: text.replace("\n", "\r"),
    "titles": lambda text: "My lexicon, draft\nVersion,1\n,,,\n\n" + text,
    "title as wide": lambda text: "a,b,c,d,e\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n\n,,,,\n  \n"),
    "spaces": lambda text: text.replace(",", " , "),
    "quotes and spaces": lambda text: each_line(quoted, text).replace(",", " , "),
    "margins": lambda text: each_line(lambda line: f",,{line},,", text),
    "columns reversed": lambda text: each_line(lambda x: ",".join(x.split(",")[::-1]), text),
    "notes": lambda text: each_line(lambda line: line + ",notes", text),
    "percent": lambda text: text.replace("0.25", "25%").replace("1.5", "3/2"),
    "Booleans": lambda text: text.replace(",1,", ",TRUE,").replace(",0,", ",false,"),
    "blank for false": lambda text: text.replace(",0,", ",,"),
    "xlsx": lambda text: workbook(
        about=[["Read me"]], table=[["Title"], *([None, *x.split(",")] for x in text.splitlines())]
    ),
}


@pytest.mark.parametrize("form", [CLEAN, TRANSPOSED, LONG], ids=["wide", "transposed", "long"])
@pytest.mark.parametrize("change", SAVED_AS)
def test_ordinary_files_give_the_clean_game(load, form, change):
    game = load(SAVED_AS[change](form))
    if change == "columns reversed":
        game = as_ordered(game)
    assert game == GAME


def as_ordered(game):
    frame = game.to_frame().loc[[*GAME.utterances, "prior"], [*GAME.meanings, "cost"]]
    return Game.from_frame(frame)


@pytest.mark.parametrize(
    "text",
    [
        ",0,1,2,3\nnone,1,0,0,0\nsome,0,1,1,1\nall,0,0,0,1\n",
        "Apples\nquantifier,0,1,2,3\nnone,1\nsome,,1,1,1\nall,,,,1\n# the end\n",
        '"","0","1","2","3"\n"none",1,0,0,0\n"some",0,1,1,1\n"all",0,0,0,1\n',
        '"0" "1" "2" "3"\n"none" 1 0 0 0\n"some" 0 1 1 1\n"all" 0 0 0 1\n',
        '"","term","0","1","2","3"\n"1","none",1,0,0,0\n"2","some",0,1,1,1\n"3","all",0,0,0,1\n',
        "meaning,none,some,all\n0,1,0,0\n1,0,1,0\n2,0,1,0\n3,0,1,1\n",
        "Meaning \\ Utterance,none,some,all\n0,1,0,0\n1,0,1,0\n2,0,1,0\n3,0,1,1\n",
        "utterance/meaning,0,1,2,3\nnone,✓,✗,,\nsome,,✓,✓,✓\nall,,,,✓\n",
        "ID,utterance,0,1,2,3\n1,none,1,0,0,0\n2,some,0,1,1,1\n3,all,0,0,0,1\n",
        "utterance,meaning\nnone,0\nsome,1\nsome,2\nsome,3\nall,3\n",
        workbook(s=[[None, 0, 1, 2, 3], ["none", True], ["some", 0, 1, 1, 1], ["all", 0, 0, 0, 1]]),
    ],
    ids=range(11),
)
def test_meanings_that_are_numbers(load, text):
    assert load(text) == Game.named("scalar")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\nu,a,b\nx,1,-1\n", r"game.csv, row 4, column 3 \('b'\): -1 is negative"),
        ("u,a,b\nx,1,2\n", "row 2, column 3 .*too large"),
        ("u,a,b\nx,maybe,1\n", "row 2, column 2 .*'maybe' is not a number"),
        ("u,a,b\nx,nan,1\n", "row 2, column 2 .*not a number"),
        ("u,a,b\nx,0_1,1\n", "row 2, column 2 .*not a number"),
        ("u,a,a\nx,1,0\n", "row 1, column 3 .*repeated"),
        ("u,a,b\nx,1,0\nx ,0,1\n", "row 3, column 1 .*repeated"),
        ("u,a,b\nx,1,0\nprior,1,1\nPrior,1,2\n", "row 4, column 1 .*repeated"),
        ("u,a,b\nx,1,0\nprior,1,\n", "row 3, column 3 .*blank"),
        ("u,a,cost\nx,1,0\ny,1,-2\n", "row 3, column 3 .*negative"),
        ("u,a,b\nx,1,0\n,0,1\n", "row 3, column 1 .*no label"),
        ("u,a,b\nx,1,0\ny,0,1,1\n", "row 3, column 4.*no heading"),
        ("u,a,b\nx,1,0\ny,0\n", "row 3, column 3 .*ends early"),
        ("u,a,b\nx,1,0\nSource: a survey\n", "row 3, .*if it is a note"),
        ("u,a,b\nx,1,0\ny,0,1\nTotal,1,1\n", "row 4, .*totals"),
        ("u,a,b,Sum\nx,.5,.5,1\ny,0,1,1\n", "row 1, column 4 .*totals"),
        ("u,x,y,prior\na,1,0,.5\nb,1,1,.5\n", "row 1, column 4 .*looks like a prior"),
        ("u,x,y\na,1,0\ncost,0,1\n", "row 3, column 1 .*'meaning' in the corner"),
        ("meaning,x,y\na,1,0\nprior,.5,.5\n", "row 3, column 1 .*looks like a prior"),
        ("u,a,b\nx,1,0\nPrior:,.2,.8\n", "row 3, column 1 .*looks like a prior"),
        ("u,a,b\nx,1,0\nP(m),.2,.8\n", "row 3, column 1 .*looks like a prior"),
        ("u,a,Cost (syllables)\nx,1,1\n", "row 1, column 3 .*looks like a prior or costs"),
        ("said,shown,fit\nx,a,1\n", "row 2, column 2 .*For long form"),
        ('u,a,b\n"x,1,0\n"y",0,1\n', "row 2: .*quotation mark"),
        ("x,1,0\ny,0,1\n", "has no header"),
        ("1,0,1\n0,1,1\n", "has no header"),
        ("a,b,c\n1,0,1\n0,1,1\n", "where labels belong"),
        ("a,b,c\n1,0,1\n1,1,1\n20,30,50\n", "where labels belong"),
        ("Study,pilot,May\nu,a,b\nx,1,0\n", "If this row is the header, delete row 1"),
        ("u;a;cost\nx;1;1.234\n", "'1.234' could be a decimal or thousands"),
        ('u,a,cost\nx,1,"1,234"\n', "'1,234' could be a decimal or thousands"),
        ("u,a,b\n", "no rows"),
        ("", "holds no table"),
        ("u,a\nx,0\n", "game.csv: truth is 0 everywhere"),
        ("utterance,meaning,value\nx,a,1\ny,a,1\nx,a,0\n", "row 4, column 2 .*repeated"),
        ("utterance,meaning,fit\nx,a,1\n", "column 3 .*Call it 'value'"),
        ("utterance,meaning,value,cost\nx,a,1,1\nx,b,1,2\n", "row 3, column 4 .*earlier row"),
        ("utterance,meaning,value,prior\nx,a,1,1\nx,b,1,\n", "prior of 'b'"),
        ("u,a\nжёлтый,1\n".encode("cp1251"), "encoding="),
        (workbook(s=[["u", "a"], ["x", "#DIV/0!"]]), "row 2, column 2 .*#DIV/0!"),
        (workbook(s=[["u", "a", "b"], ["x", 1, "=1*1"]]), "cell C2: .*never been calculated"),
        (workbook(s=[[], [None, "u", "a"], [None, "x", -1]]), "row 3, column 3"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value[:24],
)
def test_mistakes_and_doubts_are_named(load, text, message):
    with pytest.raises(ValueError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("text", "cost"),
    [
        ("u;a;cost\nx;1;1,234\n", 1.234),
        ("u,a,cost\nx,1,1.234\n", 1.234),
        ("u;a;cost\nx;0.5;1.234\n", 1.234),
        ("u;a;cost\nx;1;1.234,5\n", 1234.5),
        ('u,a,cost\nx,1,"1,234,000"\n', 1234000),
    ],
)
def test_the_file_settles_its_decimal_mark(load, text, cost):
    assert load(text).costs.tolist() == [cost]


def test_choosing_a_sheet_or_an_encoding(load):
    book = workbook(one=[["u", "a"], ["x", 1]], two=[["u", "b"], ["y", 1]])
    with pytest.raises(ValueError, match=r"sheets \['one', 'two'\]"):
        load(book)
    assert load(book, sheet="two").meanings == ("b",)
    assert load("u,a\nжёлтый,1\n".encode("cp1251"), encoding="cp1251").utterances == ("жёлтый",)


def test_frames_keep_their_labels():
    frame = pd.read_csv(io.StringIO(CLEAN), keep_default_na=False, na_values=[""])
    assert Game.from_frame(frame) == Game.from_frame(frame.set_index("utterance")) == GAME
    assert GAME.to_frame().loc["none", "blue square"] == 0.25
    scalar = Game.named("scalar")
    assert Game.from_frame(scalar.to_frame().stack().rename("value").reset_index()) == scalar
    assert Game.from_frame(scalar.to_frame().stack().to_frame("value")) == scalar
    unnamed = pd.DataFrame([[True, None], [False, True]], dtype="boolean")
    assert Game.from_frame(unnamed) == Game([[1, 0], [0, 1]], None, None, ["0", "1"], ["0", "1"])


def test_long_form_across_batches(load):
    game = Game.random(90, 70, density=0.5)
    text = game.to_frame().stack().rename("value").to_csv()
    assert load(text) == game
    with pytest.raises(ValueError, match=r"row 6302, .*repeated"):
        load(text + "u1,m1,1\n")


def test_a_short_file_cannot_ask_for_a_huge_table(load):
    with pytest.raises(ValueError, match="too large"):
        load("utterance,meaning\n" + "".join(f"u{i},m{i}\n" for i in range(8000)))


@pytest.mark.parametrize(("rows", "reached"), [(51, 51), (300, 200)])
def test_wide_files_past_the_limit(load, monkeypatch, rows, reached):
    for module in (limits, wide):
        monkeypatch.setattr(module, "MAX_CELLS", 100)
    with pytest.raises(ValueError, match=f"too large: it reaches {reached} × 2"):
        load("u,a,b\n" + "".join(f"u{i},1,0\n" for i in range(rows)))

import gzip

import numpy as np
import pandas as pd
import pytest

from jaxsel.data.files import read_table
from jaxsel.data.splitting import split_table
from jaxsel.data.tables import prepare

CLEAN = "größe,town,y\n1.5,Köln,1200\n-2.25,Bonn,7\n,Düren,31\n4,Köln,9\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
TABLE = pd.DataFrame(
    {"größe": [1.5, -2.25, np.nan, 4], "town": ["Köln", "Bonn", "Düren", "Köln"], "y": [1200, 7, 31, 9]}
)


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return write_and_read


def assert_clean(table):
    pd.testing.assert_frame_equal(table, TABLE, check_dtype=False)


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200", '"$1,200"'),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "accountant's minus": CLEAN.replace("-2.25", "(2.25)"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "title": "Survey, 2024\n\n" + CLEAN,
    "padded title": "Survey;;\n;;\n" + GERMAN,
    "empty rows and columns": "".join(f",{line},,\n,,,,,\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , "),
    "marks for missing": CLEAN.replace("\n,", "\n#DIV/0!,"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_gives_the_clean_table(read, form):
    table = read(FORMS[form])
    assert_clean(table.assign(town=table["town"].str.strip()))


def test_compressed_and_binary_formats_give_the_clean_table(read, tmp_path):
    assert_clean(read(gzip.compress(GERMAN.encode()), "TABLE.CSV.GZ"))
    assert_clean(read(TABLE.to_parquet(), "table.parquet"))
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame(["About these data"]).to_excel(book, sheet_name="notes", index=False)
        TABLE.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
    assert_clean(read_table(tmp_path / "book.xlsx"))


def test_two_sheets_of_data_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        TABLE[::-1].to_excel(book, sheet_name="old", index=False)
        TABLE.to_excel(book, sheet_name="new", index=False)
    with pytest.raises(ValueError, match=r"\('old', 'new'\); choose one with sheet="):
        read_table(tmp_path / "book.xlsx")
    assert_clean(read_table(tmp_path / "book.xlsx", sheet="NEW"))
    assert_clean(read_table(tmp_path / "book.xlsx", sheet="2"))


def test_arrays_are_numbered_and_reach_the_design_without_a_copy(tmp_path):
    X = np.random.default_rng(0).random((20, 4), np.float32)
    np.save(tmp_path / "a.npy", X)
    np.savez(tmp_path / "a.npz", X=X[:, :3], y=X[:, 3])
    np.savez(tmp_path / "named.npz", X=X[:, :3], y=X[:, 3], names=["a", "b", "c"])
    for name, target, inputs in (
        ("a.npy", "3", [0, 1, 2]),
        ("a.npz", "y", [0, 1, 2]),
        ("named.npz", "y", list("abc")),
    ):
        table = read_table(tmp_path / name)
        design = prepare(*split_table(table, target)[:2])
        assert np.array_equal(design.x, X[:, :3]) and np.array_equal(design.y, X[:, 3])
        assert design.inputs == inputs and np.shares_memory(design.x, table.iloc[:, 0].to_numpy())


@pytest.mark.parametrize("names", [",a,y", "a,y"])
def test_row_numbers_from_pandas_or_r_are_set_aside(read, names):
    table = read(f"{names}\n1,5,2.5\n2,3,3.5\n3,8,1.5\n")
    assert prepare(*split_table(table, "y")[:2]).set_aside == {"Unnamed: 0": "an identifier"}


def test_the_users_marks_are_missing_and_none_is_a_level(read):
    table = read("a,b\n-99.0,None\n2.5,unknown\n3,some\n4,None\n", na=["-99", "unknown"])
    assert table.astype(object).fillna("gap").to_numpy().tolist() == [
        ["gap", "None"],
        [2.5, "gap"],
        [3, "some"],
        [4, "None"],
    ]
    assert read(TABLE.to_parquet(), "table.parquet", na="7")["y"].isna().tolist() == [
        False,
        True,
        False,
        False,
    ]


def test_a_decimal_comma_far_down_settles_the_rows_above(read):
    table = read("a;b\n" + "1;2\n" * 300 + "1.200;2,5\n")
    assert table.iloc[-1].tolist() == [1200, 2.5]


def test_a_wide_file_with_decimal_commas(read):
    table = pd.DataFrame(np.random.default_rng(0).random((4, 1500)).round(4)).add_prefix("gene ")
    pd.testing.assert_frame_equal(read(table.to_csv(sep=";", decimal=",", index=False)), table)


@pytest.mark.parametrize(
    ("text", "message", "options", "first_row"),
    [
        ("a;b\n1,234;5\n2,345;6\n", "'1,234'.*decimal=", {"decimal": ","}, [1.234, 5]),
        ('a,b\n"1,234",5\n"2,345",6\n', "'1,234'.*decimal=", {"decimal": "."}, [1234, 5]),
        ("a, cm;b, kg\n1,5;2,5\n2,5;4,1\n", "separator=", {"separator": ";"}, [1.5, 2.5]),
        ("1.5,2,a\n3.5,4,b\n", "header=0", {"header": 0}, [1.5, 2, "a"]),
        ("900,902\n3.5,4\n1,2\n", "header=1", {"header": 1}, [3.5, 4]),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(read, text, message, options, first_row):
    with pytest.raises(ValueError, match=message):
        read(text)
    assert read(text, **options).iloc[0].tolist() == first_row


@pytest.mark.parametrize(
    ("content", "name", "options", "message"),
    [
        ("", "a.csv", {}, "is empty"),
        ("a,b\n", "a.csv", {}, "no data rows"),
        ("\n\n", "a.csv", {}, "no data rows"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "a.csv", {}, "row 3 has 3 fields"),
        ("a,b\n" + "1,2\n" * 200 + "3,4,5\n", "a.csv", {}, "line 202"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "a.csv", {}, "'Total', sums up the others"),
        (CLEAN.encode("cp1252"), "a.csv", {"encoding": "utf-8"}, "encoding="),
        (CLEAN, "a.csv", {"encoding": "klingon"}, "not a text encoding"),
        (CLEAN, "a.csv", {"separator": ";;"}, "one character"),
        (CLEAN, "a.csv", {"header": 50}, "past the end"),
        (bytes(range(256)), "a.csv", {}, "not text"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "a.csv.gz", {}, "ended before"),
        (CLEAN, "a.parquet", {}, "damaged"),
        (CLEAN, "a.xlsx", {}, "damaged"),
        (CLEAN, "a.npy", {}, "damaged"),
        (CLEAN, "a.xls", {}, "save it as CSV"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_bad_file_gets_one_line(read, content, name, options, message):
    with pytest.raises(ValueError, match=message) as error:
        read(content, name, **options)
    assert name in str(error.value) and "\n" not in str(error.value)


def test_a_path_is_one_local_file_and_never_a_pattern(read, tmp_path):
    assert_clean(read(CLEAN, "table [1].csv"))
    with pytest.raises(ValueError, match="no such file"):
        read_table(tmp_path / "*.csv")
    with pytest.raises(ValueError, match="folder"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    ("name", "target", "rows", "variables", "categorical"),
    [
        ("winequality-red.csv", "quality", 1599, 11, 0),
        ("student-por.csv", "G3", 649, 32, 17),
        ("bank.csv", "y", 4521, 16, 9),
        ("ENB2012_data.xlsx", "Y1", 768, 9, 0),
    ],
)
def test_untidy_public_files_have_their_published_shape(data, name, target, rows, variables, categorical):
    design = prepare(*split_table(read_table(data / "untidy" / name), target)[:2])
    assert (len(design.y), (~design.barred).sum(), len(design.categories)) == (rows, variables, categorical)


def test_air_quality_has_decimal_commas_padding_and_its_own_mark(data):
    table = read_table(data / "untidy/AirQualityUCI.csv", na=["-200"])
    assert table.shape == (9357, 15) and table["AH"][0] == 0.7578
    assert table.isna().sum()[["NMHC(GT)", "C6H6(GT)"]].tolist() == [8443, 366]
    design = prepare(*split_table(table, "C6H6(GT)")[:2], missing="drop-columns")
    assert design.set_aside["Date"] == design.set_aside["Time"] == "dates or times"

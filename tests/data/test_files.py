import gzip
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

from jaxsel.data.tables import prepare
from jaxsel.io.files import read_table
from jaxsel.io.splitting import split_table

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


def cells(table):
    return table.astype(object).where(table.notna(), None).to_numpy().tolist()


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
    "#N/A starts a row": CLEAN.replace("\n,", "\n#N/A,"),
    "names behind # and a space": "# " + CLEAN,
    "names behind #": "#" + GERMAN,
    "names in the last comment": "# Survey, by town, 2024\n#\n# " + CLEAN.replace("y\n", "y\n# ----\n"),
    "comments as wide as the table": "# Means, by town, in ppm\n#made, by, hand\n" + CLEAN,
    "many comments": "# Means, by town; in ppm\n" * 250 + GERMAN,
    "an open quote in a comment": '# Pipes,"5 wide\n' + CLEAN,
    "comments among the rows": CLEAN.replace("\n-", "\n# a, b, c, d\n#checked\n# 9,Bonn,1\n-") + "# end\n",
    "dashes for units": CLEAN.replace("y\n", "y\n-,,-\n"),
    "a rule": CLEAN + "-----\n",
    "a source": CLEAN + "Source: field survey\n",
    "a source with commas": CLEAN + "Source: Smith, Jones, Lee, Kim, 2020\n",
    "padded notes after a gap": GERMAN + ";;\nProvisional;;\n1) rounded;;\n;;\n",
    "a note under numbers": CLEAN + "Figures are provisional, and may change\n",
    "single quotes": re.sub(r"([^\W\d]+)", r"'\1'", CLEAN),
    "accounting": CLEAN.replace("-2.25", " $(2.25)").replace("1200", '" $1,200.00 "'),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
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
        ("a,x\nb,y\na,y\nb,x\n", "header=0", {"header": 0}, ["a", "x"]),
        (
            "# Towns, 2024\nname,size\nBonn,big\nUlm,small\n",
            "row 1.*row 2.*header=",
            {"header": 2},
            ["Bonn", "big"],
        ),
        ("# y a\n1.5 2 3\n4.5 5 6\n", "row 1.*row 2.*header=", {"header": 0}, [1.5, 2, 3]),
        ("# made by hand today\n1,2\n3,4\n", "header=0", {"header": 0}, [1, 2]),
        ('a,b\n"($1,234)",5\n', "1,234.*decimal=", {"decimal": "."}, [-1234, 5]),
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
        ("a,b\nx,1\n# y,2\nz,3\n", "a.csv", {}, "row 3 .* may be a comment or data"),
        ("body mass age\n1.5 2\n3.5 4\n", "a.txt", {}, "row 1 has more names"),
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


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize("header", ["y a b", "y,a,b", "y, a, b", "y\ta\tb", "Run 7, seed 0\ny a b"])
def test_savetxt_keeps_each_name_above_its_numbers(tmp_path, name, delimiter, header):
    np.savetxt(tmp_path / name, [[1, 2, 3], [4, 5, 6]], delimiter=delimiter, header=header, footer="the end")
    assert read_table(tmp_path / name).to_dict("list") == {"y": [1, 4], "a": [2, 5], "b": [3, 6]}


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("#,a\n1,5\n2,6\n", ["#", "a"]),
        ("#,full name\n1,5\n2,6\n", ["#", "full name"]),
        ("# a\n1 5\n2 6\n", ["#", "a"]),
        ("# of rooms,a\n1,5\n2,6\n", ["# of rooms", "a"]),
        ("# Houses\n# beds,# baths\n1,5\n2,6\n", ["# beds", "# baths"]),
        ('"# beds","a"\n1,5\n2,6\n', ["# beds", "a"]),
    ],
)
def test_a_name_may_start_with_a_hash(read, text, names):
    table = read(text, "table.txt")
    assert (table.columns.tolist(), cells(table)) == (names, [[1, 5], [2, 6]])


@pytest.mark.parametrize("names", ["tag,n", "# tag,n"])
@pytest.mark.parametrize("tag", ["#ff0000", "#1", "#cats", "#2 pencil"])
def test_a_cell_may_start_with_a_hash(read, names, tag):
    table = read(f"{names}\n{tag},1\n# a comment\nred,2\n{tag},3\n{tag},\n")
    assert table.columns.tolist() == ["tag", "n"]
    assert cells(table) == [[tag, 1], ["red", 2], [tag, 3], [tag, None]]


@pytest.mark.parametrize("error", ["#WERT!", "#####"])
def test_a_spreadsheets_error_among_numbers_does_not_hide_its_row(read, error):
    assert read(f"a,b\n1,2\n{error},3\n4,5\n")["b"].tolist() == [2, 3, 5]


def test_lines_inside_a_quoted_cell_are_not_comments(read):
    assert cells(read('n,text\n1,"a\n# b\n,\nc"\n2,d\n')) == [[1, "a\n# b\n,\nc"], [2, "d"]]


TOWNS = "town,x,y\nBonn,1,2\nNew York,3,4\nUlm,5,6\n"


@pytest.mark.parametrize(
    ("line", "row"),
    [
        ("Kiel", ["Kiel", None, None]),
        ("Rio de Janeiro,,", ["Rio de Janeiro", None, None]),
        ("\nKiel,7", ["Kiel", 7, None]),
        ("Ford pinto,7", ["Ford pinto", 7, None]),
        ("Alien: the film,7,", ["Alien: the film", 7, None]),
    ],
)
def test_a_short_last_row_is_data(read, line, row):
    assert cells(read(f"{TOWNS}{line}\n"))[3:] == [row]


@pytest.mark.parametrize(
    "note",
    [
        *("* provisional", "\nProvisional", "Figures are rounded,,", "Collected by the office, 2020"),
        *("Preliminary figures", "Alien: the film,7", "Source: a spring,7,8"),
    ],
)
def test_a_note_that_could_be_a_short_row_is_left_out_with_a_warning(read, note):
    with pytest.warns(UserWarning, match="taken for notes"):
        assert cells(read(f"{TOWNS}{note}\n")) == cells(read(TOWNS))


def test_the_words_of_a_scale_are_not_notes_in_a_sorted_table(read):
    table = read("doors,seats,kind\n" + "2,4,car\n" * 200 + "more,more,bus\n")
    assert cells(table)[200:] == [["more", "more", "bus"]]


def test_a_sheet_may_have_comments_and_notes(tmp_path):
    rows = [["# Survey"], ["# beds", "y"], [1, 2.5], ["# checked"], [], [3, "NA"], ["NA", "NA"], [5, 6.5], []]
    notes = [["Source: field survey", 2020], ["Provisional"]]
    book = openpyxl.Workbook()
    for row in rows + notes:
        book.active.append([None, *row])
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx")
    assert table.columns.tolist() == ["# beds", "y"]
    assert cells(table) == [[1, 2.5], [3, None], [None, None], [5, 6.5]]


@pytest.mark.parametrize(
    ("lines", "texts"),
    [
        (
            ["'a, b'", "'it''s'", r"'d\'Arc'", "'O'Brien'", '"c, d"'],
            ["a, b", "it's", "d'Arc", "O'Brien", "c, d"],
        ),
        (["'a, b'", "O'Brien", "'c'"], ["a, b", "O'Brien", "c"]),
        (["O'Brien", "'tis", "5'10\"", "dogs'", "'90s"], ["O'Brien", "'tis", "5'10\"", "dogs'", "'90s"]),
    ],
)
def test_single_quotes_go_and_apostrophes_stay(read, lines, texts):
    table = read("a,n,b\n" + "".join(f"{line},1,{lines[-i]}\n" for i, line in enumerate(lines)))
    assert cells(table) == [[text, 1, texts[-i]] for i, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('a b c\td\n1.5  2 3\t"x y"\n4.5  5 6\t"z"\n', [[1.5, 2, 3, "x y"], [4.5, 5, 6, "z"]]),
        ("My title\n\na b\n1 2\n3 4\n5 6\n", [[1, 2], [3, 4], [5, 6]]),
        ("a\tb\tc\n1\t\t2\t3\n4 5\t6\n", [[1, 2, 3], [4, 5, 6]]),
        ("full name\tn\nAnn Lee\t1\nBo Kim\t2\n", [["Ann Lee", 1], ["Bo Kim", 2]]),
        ("net pay\tn\n1 200,5\t1\n3 400,5\t2\n", [[1200.5, 1], [3400.5, 2]]),
        ("phone\tn\n555 12 34\t1\n555 56 78\t2\n", [["555 12 34", 1], ["555 56 78", 2]]),
        ("a\tb\tc\n1\t\t3\n4\t5\t6\n", [[1, None, 3], [4, 5, 6]]),
        ("a\tb\tc\n1\t\t3\n4\t5\n", [[1, None, 3], [4, 5, None]]),
    ],
)
def test_spaces_separate_beside_tabs_but_not_inside_the_cells_of_a_tsv(read, text, rows):
    assert cells(read(text, "table.txt")) == rows


@pytest.mark.parametrize(
    ("written", "values"),
    [
        (
            [" $1,200.50 ", " $-   ", " $(4,533.75)", "($1,200.50)", "-$3", "$-4"],
            [1200.5, 0, -4533.75, -1200.5, -3, -4],
        ),
        (["1.200,50 €", " -   € ", "3,50- €", "(2,50 €)", "€ -"], [1200.5, 0, -3.5, -2.5, 0]),
        ([" 1,200.50 ", " -   ", " (3.00)", "7.25-", "-"], [1200.5, 0, -3, -7.25, None]),
        (["CHF 1'200.50", "CHF -3.00"], [1200.5, -3]),
        (["₹3,456.50", "(12%)"], [3456.5, -12]),
        (["5 USD", "5 JPY"], ["5 USD", "5 JPY"]),
        (["EUR1", "EUR2"], ["EUR1", "EUR2"]),
    ],
)
def test_accounting_formats(read, written, values):
    table = read("k;amount\n" + "".join(f"1;{cell}\n" for cell in written))
    assert cells(table[["amount"]]) == [[value] for value in values]


@pytest.mark.parametrize("rows", [2, 60_000])
@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        *[(word, "cp1252") for word in ("température", "Zoë", "año", "größe", "°C", "cost in £", "€")],
        *[("don\u2019t", "cp1252"), ("température", "utf-8"), ("温度", "utf-16")],
    ],
)
def test_one_foreign_word_is_read_rightly_however_far_down(read, word, encoding, rows):
    table = read(("a,b\n" + "1.25,plain\n" * rows + f"2,{word}\n").encode(encoding))
    assert table["b"].iloc[-1] == word


@pytest.mark.parametrize(
    ("word", "encoding"), [("Łódź", "cp1250"), ("температура", "cp1251"), ("データ", "cp932")]
)
def test_another_code_page_is_read_when_named(read, word, encoding):
    assert read(f"a,{word}\n1,2\n".encode(encoding), encoding=encoding).columns[1] == word


def test_an_accent_past_what_chardet_sees_is_utf_8_or_an_error(read):
    text = "a,b\n" + f"1.25,{'x' * 100}\n" * 90_000 + "2,café\n"
    assert read(text)["b"].iloc[-1] == "café"
    with pytest.raises(ValueError, match="encoding="):
        read(text.encode("cp1252"))


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("a,b\n1.5,x\n", [[1.5, "x"]]),
        ("a;b;c\n;2,5;\n", [[None, 2.5, None]]),
        ("Survey\nSecond wave\n\na,b\n1,2\n", [[1, 2]]),
        ("a,b\n1,\n2,\n", [[1, None], [2, None]]),
        ("a,b\nNA,NA\n", [[None, None]]),
        ("a,b\n1,2\nNA,NA\n,\n\n3,4\n?,\n,\n", [[1, 2], [None, None], [3, 4], [None, None]]),
        ('a\n1\n\nNA\n""\n2\n\n', [[1], [None], [None], [None], [2]]),
        ("size\n1,5\nNA\n2\n", [[1.5], [None], [2]]),
        ("town\nNew York\nBonn\n", [["New York"], ["Bonn"]]),
        ('name\n"Lee, K"\n"Kim, J"\n', [["Lee, K"], ["Kim, J"]]),
    ],
)
@pytest.mark.parametrize("name", ["new.csv", "new.txt"])
def test_a_few_new_rows_are_each_kept(read, name, text, rows):
    assert cells(read(text, name)) == rows


def test_an_empty_column_keeps_its_number_in_a_file_without_names(read):
    assert cells(read("1,,3,\n", header=0)) == [[1, None, 3]]


def test_codes_are_kept_as_written_on_request(read, tmp_path):
    table = read("code,x\n007,1.10\n1.10,2\nNA,3\n10%,4\n", text=["Code", "absent"])
    assert cells(table) == [["007", 1.1], ["1.10", 2], [None, 3], ["10%", 4]]
    table.to_excel(tmp_path / "a.xlsx", index=False)
    assert cells(read_table(tmp_path / "a.xlsx", text="code")) == cells(table)


@pytest.mark.parametrize(
    ("above", "middle", "below", "gaps"),
    [
        ("", "", "", 0),
        ("\ufeffSurvey\n\n# by town, 2024\n", "", "", 0),
        ("", "# half way, at last, now\n", "", 0),
        ("", "", "\nSource: Smith, Lee, 2020\n", 0),
        ("", ",\n\nNA,NA\n,\n", "", 1),
    ],
)
def test_a_large_file_is_parsed_once_and_as_a_small_one(read, monkeypatch, above, middle, below, gaps):
    calls, read_csv = [], pd.read_csv
    monkeypatch.setattr(pd, "read_csv", lambda *args, **kw: calls.append(args) or read_csv(*args, **kw))
    half = "1.5,north\n" * 40_000
    table = read(f"{above}a,b\n{half}{middle}{half}{below}")
    assert (len(calls), len(table), table["a"].sum()) == (1, 80_000 + gaps, 120_000)


def test_a_level_is_the_same_in_every_chunk_of_a_tall_file(read):
    table = read("a,b\n" + "1,007\n" * 600_000 + "1,007\n1,3+\n")
    assert set(table["b"]) == {"007", "3+"}


def test_a_large_plain_file_reaches_pandas_in_the_form_that_it_reads_on_several_cores(read, monkeypatch):
    calls, read_csv = [], pd.read_csv
    monkeypatch.setattr(pd, "read_csv", lambda at, **kw: calls.append((at, kw)) or read_csv(at, **kw))
    read("# a,b\n" + "1.5,north\n" * 80_000)
    [(source, options)] = calls
    assert (source.name, options["low_memory"]) == ("table.csv", True)


@pytest.mark.parametrize("error", ["#N/B", "#¡DIV/0!", "#I/T", "#ÉRTÉK!"])
def test_a_spreadsheets_error_in_another_language_is_not_a_comment(read, error):
    assert read(f"x,y\n1,2\n{error},4\n#note,5\n5,6\n7,8\n")["y"].tolist() == [2, 4, 6, 8]

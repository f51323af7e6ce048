"""Delimited text: CleverCSV names the separator and the quotes, and pandas parses the table's rows."""

import csv
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import pandas as pd

from jaxsel.data.factors import PLAIN_MARKS
from jaxsel.io.cells import decimal_mark, is_number, read_numbers, refuse_ambiguous
from jaxsel.io.headers import find_header, first_rows, name_columns
from jaxsel.io.remarks import HASHED, LABEL, Row

# In these patterns, @ stands for the separator. A row ends with its line, unless a quoted cell goes on.
_ROW = rb'(?!\Z)(?:# [^\r\n]*|(?:[^"\r\n]++|(?<![^@ \r\n])"(?:[^"]++|"")*+"|")*+)(?:\r\n?|\n)?'
_EMPTY_OR_HASHED = rb'(?!\Z)[@ \t"]*+(?:[#\r\n]|\Z)'
_QUOTED = rb"""(?<![^@\r\n]) *(?:"(?:[^"]|"")*+"|'((?:\\'|''|'(?=\w)|[^'\r\n%b])*+)'(?= *(?![^@\r\n])))"""


def read_delimited(
    data: bytes,
    file: Path | None,
    na: Sequence[str],
    separator: str | None,
    decimal: str | None,
    header: int | None,
    text: Sequence[str],
) -> pd.DataFrame:
    """Parse `data`, which is UTF-8. `file` holds the same text, if any file does."""
    separator, quote = _dialect(data, separator)

    def pattern(source: bytes) -> re.Pattern[bytes]:
        return re.compile(source.replace(b"@", re.escape(" \t" if separator == " " else separator).encode()))

    def lines(offset: int) -> Iterator[bytes]:
        return (found[0] for found in pattern(_ROW).finditer(data, offset))

    def cells(line: bytes) -> Row:
        row = (line.replace(b"\t", b" ").strip() if separator == " " else line).decode()
        return [cell.strip() for cell in next(csv.reader([row], delimiter=separator, skipinitialspace=True))]

    # Single quotes around a cell become double ones. They enclose a separator only if CleverCSV says so.
    quoted = pattern(_QUOTED % (b"" if quote == "'" else b"@"))
    if any(cell[1] for cell in quoted.finditer(data, 0, 100_000)):
        data, file = quoted.sub(_double_quoted, data), None
    head = first_rows(map(cells, lines(0)), header)
    written = list(islice(lines(0), len(head)))
    start, body = find_header(head, header, {i for i, row in enumerate(written) if row[:1] == b'"'})
    above = b"".join(written[:start])
    if separator == " " and 0 < max(map(len, body.sample), default=0) < len(body.names):
        raise ValueError(f"row {start} has more names than the rows have cells; quote names that hold spaces")

    sample = [cell for row in body.sample for cell in row[:200]]
    mark = decimal or decimal_mark(sample)
    if mark is None and (comma := pattern(rb",(?<=\d,)\d").search(data, len(above))):
        rows = first_rows(map(cells, lines(data.rfind(b"\n", 0, comma.start()) + 1)), None)
        mark = decimal_mark(cell for row in rows for cell in row[:200])
    # Where semicolons separate, the decimal mark is as often a comma as not.
    if mark is None and separator == ";":
        refuse_ambiguous(sample)

    # pandas reads a path, unlike bytes, on several cores, so a file with no row to leave out is left to it.
    plain = written[0][-1:] == b"\n" and not any(line.count(b'"') % 2 for line in above.splitlines())
    doubtful, last = pattern(_EMPTY_OR_HASHED), data[data.rfind(b"\n", 0, -1) + 1 :].splitlines()[-1]
    stray = doubtful.match(data, len(above)) or pattern(b"\n" + _EMPTY_OR_HASHED).search(data, len(above))
    if stray or not plain or not body.is_data(cells(last)):
        below = list(lines(len(above)))
        del below[len(below) - body.count_notes(map(cells, reversed(below))) :]
        for i, line in enumerate(below):
            if doubtful.match(line):
                # Blank lines stand in for the rows left out, so that pandas' errors count lines rightly.
                row = cells(line)
                below[i] = b"\n" if body.skips(row, start + i + 1) else line if any(row) else b'""\n'
        data, file = b"".join([b"\n" * start, *below]), None
    verbatim, width = body.positions(text), max(1, *map(len, [body.names, *body.sample]))
    # pandas warns of chunks that it typed differently, which `read_numbers` reconciles.
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = pd.read_csv(
            file or io.BytesIO(data),
            compression=None,
            sep=r"\s+" if separator == " " else separator,
            skiprows=start,
            names=range(width),
            index_col=False,
            dtype=dict.fromkeys(verbatim, str) or None,
            decimal=mark or ".",
            na_values=[*PLAIN_MARKS, *na],
            keep_default_na=False,
            # Skipping the spaces after separators slows the parser by a fifth.
            skipinitialspace=any(pattern(rb"(?:^|[@]) ").search(line) for line in written),
            # Chunks save memory on a tall table, but those of a wide one are only a few rows each.
            low_memory=width < 1000,
        )
    return name_columns(read_numbers(frame, mark, verbatim), body)


def _dialect(data: bytes, separator: str | None) -> tuple[str, str | None]:
    """The separator, unless it is given, and the quote. A space stands for any run of spaces and tabs."""
    import clevercsv

    stream = io.TextIOWrapper(io.BytesIO(data), "utf-8", errors="replace")
    kept = (line for line in stream if line.strip() and not (HASHED.match(line) or LABEL.match(line)))
    lines = [line.strip(" \n") for line in islice(kept, 30)]
    separator = separator or (" " if _spaced(lines) else None)
    marks = separator or ",;\t|" + " " * all(" " in line for line in lines)
    # Under a single name, 1,5 is one number.
    if lines and not (separator or "," in lines[0]) and all(is_number(s) for s in lines[1:] if "," in s):
        marks = marks.replace(",", "")
    # The sniffer takes about a millisecond a kilobyte, and a few lines tell it all that it can learn.
    few = [line[:4000] for line in lines[: max(4, 8000 // max([1, *map(len, lines)]))]]
    sample = re.sub("[ \t]+" if marks == " " else " +", " ", "\n".join(few))
    # It would take the apostrophe of O'Brien for a quote.
    found = clevercsv.Sniffer().sniff(re.sub(r"\b'\b|\0", "", sample), delimiters=list(marks))
    # Commas in the names and in the decimals can make a table with semicolons split evenly on either.
    if not separator and (not found or (found.delimiter == "," and all(";" in line for line in lines))):
        raise ValueError("its separator is unclear; name it with separator=")
    return separator or (found and found.delimiter) or marks[0], found.quotechar if found else None


def _spaced(lines: list[str]) -> bool:
    """Whether runs of spaces and tabs split the rows of numbers and their names evenly, and tabs do not."""
    rows = [re.findall(r"""".*?"|'.*?'(?!\S)|\S+""", line) for line in lines]
    numeric = [i for i, row in enumerate(rows) if sum(c[-1] != "," and is_number(c) for c in row[:50]) > 1]
    table = range(max(numeric[0] - 1, 0), numeric[-1] + 1) if 2 * len(numeric) >= len(rows) > 0 else ()
    tabbed = [lines[i].split("\t") for i in table]
    crowded = any(sum(map(is_number, c.split())) > 1 and not is_number(c) for row in tabbed for c in row[:9])
    return len({len(rows[i]) for i in table}) == 1 and (crowded or len(set(map(len, tabbed))) > 1)


def _double_quoted(cell: re.Match[bytes]) -> bytes:
    return cell[0] if cell[1] is None else b'"%b"' % re.sub(rb"[\\']'", b"'", cell[1]).replace(b'"', b'""')

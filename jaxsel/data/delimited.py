"""Delimited text: chardet names the encoding, CleverCSV the dialect, and pandas parses it."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import re
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from jaxsel.data.cells import decimal_mark, read_numbers, refuse_ambiguous, text_cells
from jaxsel.data.factors import PLAIN_MARKS
from jaxsel.data.headers import HEAD_ROWS, find_header, name_columns
from jaxsel.data.names import quoted

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}

# The sniffer takes about a millisecond a kilobyte, and a few whole lines tell it all that it can learn.
_SNIFFED_CHARACTERS = 8_000
_HEAD_CHARACTERS = 100_000


def read_delimited(
    file: Path,
    na: Sequence[str],
    separator: str | None,
    decimal: str | None,
    encoding: str | None,
    header: int | None,
) -> pd.DataFrame:
    encoding = _encoding(file, encoding)
    try:
        with _open(file, encoding) as text:
            separator = _separator(text, separator, spaces=".csv" not in file.name.lower())
            head = _head(text, separator, header or 0)
            text.seek(0)
            # Skipping the spaces after separators slows the parser by a fifth, so only where there are some.
            padded = f"{separator} " in text.read(_HEAD_CHARACTERS)
        start, names = find_header(head, header)
        width = max(len(row) for row in head)
        cells = [cell for row in head[start:] for cell in row[:200]]
        mark = decimal or decimal_mark(cells)

        def parse(mark: str | None) -> pd.DataFrame:
            return _parse(
                file,
                width,
                encoding=encoding,
                sep=r"\s+" if separator == " " else separator,
                decimal=mark or ".",
                skiprows=start,
                skipinitialspace=padded,
                na_values=[*PLAIN_MARKS, *na],
            )

        frame = parse(mark)
        if mark is None and (mark := decimal_mark(text_cells(frame))) == ",":
            frame = parse(mark)
    except UnicodeError:
        raise ValueError(f'it is not {encoding} text; name its encoding, such as encoding="cp1252"') from None
    except (csv.Error, pd.errors.ParserError) as error:
        cause = re.sub(r"^.*C error: ", "", str(error).strip())
        raise ValueError(f"{cause}; check its quotes, or set separator= or header=") from error
    # Where semicolons separate, the decimal mark is as often a comma as not.
    if mark is None and separator == ";":
        refuse_ambiguous(cells)
    return name_columns(read_numbers(frame, mark), names)


def _open(file: Path, encoding: str) -> io.TextIOWrapper:
    return _OPENERS.get(file.suffix.lower(), open)(file, "rt", encoding=encoding)


def _encoding(file: Path, encoding: str | None) -> str:
    if encoding is None:
        import chardet

        with _OPENERS.get(file.suffix.lower(), open)(file, "rb") as stream:
            encoding = chardet.detect(stream.read(_HEAD_CHARACTERS))["encoding"]
        if encoding is None:
            raise ValueError("it is not text; give it its format's suffix, or set encoding=")
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"encoding= names {quoted(encoding)}, which is not a text encoding") from None
    # A head in ASCII says nothing of the rest, and this form of UTF-8 reads both, with or without a mark.
    return "utf-8-sig" if codecs.lookup(encoding).name in ("ascii", "utf-8") else encoding


def _separator(text: io.TextIOWrapper, separator: str | None, spaces: bool) -> str:
    if separator is not None:
        separator = _SEPARATOR_NAMES.get(separator.lower(), separator)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
            raise ValueError(f"separator= must be one character, 'tab' or 'space', not {quoted(separator)}")
        return separator
    import clevercsv

    sample = "".join(text.readlines(_SNIFFED_CHARACTERS))[: 2 * _SNIFFED_CHARACTERS].replace("\0", "")
    text.seek(0)
    try:
        dialect = clevercsv.Sniffer().sniff(sample, delimiters=list(",;\t| " if spaces else ",;\t|"))
    except clevercsv.Error:
        dialect = None
    # Commas in the names and in the decimals can make a table with semicolons split evenly on either.
    if dialect is None or (dialect.delimiter == "," and all(";" in line for line in sample.splitlines())):
        raise ValueError("its separator is unclear; name it with separator=")
    return dialect.delimiter or ","


def _head(text: io.TextIOWrapper, separator: str, skipped: int) -> list[list[str]]:
    """The first rows: fewer of a wide table, but enough to see past a title."""
    rows, size = [], 0
    for row in islice(csv.reader(text, delimiter=separator, skipinitialspace=True), HEAD_ROWS + skipped):
        rows.append([cell.strip() for cell in row])
        size += len(row)
        if size > _HEAD_CHARACTERS // 10 and len(rows) > skipped + 8:
            break
    return rows


def _parse(file: Path, width: int, **dialect: Any) -> pd.DataFrame:
    # pandas reads a path, unlike an open file, on several cores, and an absolute one is never an address.
    read = partial(
        pd.read_csv,
        file.absolute(),
        compression="infer" if file.suffix.lower() in _OPENERS else None,
        header=None,
        names=range(width),
        keep_default_na=False,
        **dialect,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.DtypeWarning)
        try:
            # Chunks save memory on a tall table, but those of a wide one are only a few rows each.
            return read(low_memory=width < 1000)
        except pd.errors.DtypeWarning:
            # Chunks that were typed differently would make 1 and "1" two levels.
            return read(low_memory=False)

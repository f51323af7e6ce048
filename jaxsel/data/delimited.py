"""Delimited text: chardet names the encoding, and pandas parses the rows that belong to the table."""

import bz2
import csv
import gzip
import io
import lzma
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from jaxsel.data.cells import decimal_mark, has_empty_rows, read_numbers, refuse_ambiguous
from jaxsel.data.dialects import Dialect, find_dialect
from jaxsel.data.factors import PLAIN_MARKS
from jaxsel.data.headers import find_outline, first_rows
from jaxsel.data.outline import Outline

_PACKERS = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
_BLOCK_BYTES = 2**18
_FOREIGN_WORD = re.compile(rb"[A-Za-z]{0,20}+[\x80-\xff][\x40-\xff]*")
# A table has too few words to tell all of chardet's encodings apart, so only the common ones compete.
_ENCODINGS = [
    *("ascii", "utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1250", "cp1251", "cp1252"),
    *("cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "cp866", "iso8859-2", "koi8-r"),
    *("cp932", "euc-jp", "gb18030", "big5", "cp949"),
]


def read_delimited(
    file: Path,
    na: Sequence[str],
    separator: str | None,
    decimal: str | None,
    encoding: str | None,
    header: int | None,
    text: Sequence[str],
) -> pd.DataFrame:
    packer = _PACKERS.get(file.suffix.lower())
    unpacked = packer.decompress(file.read_bytes()) if packer else None

    def binary() -> BinaryIO:
        return file.open("rb") if unpacked is None else io.BytesIO(unpacked)

    words, hashed, last = _scan(binary())
    encoding = encoding or _encoding(words)

    def lines() -> Iterator[str]:
        with io.TextIOWrapper(binary(), encoding) as stream:
            yield stream.readline().removeprefix("\N{BYTE ORDER MARK}")
            yield from stream

    def body() -> Iterator[str]:
        return islice(dialect.records(lines()), outline.start, None)

    try:
        dialect = find_dialect(lines(), separator, spaces=".csv" not in file.name.lower())
        head = first_rows(map(dialect.cells, dialect.records(lines())), header)
        written = list(islice(dialect.records(lines()), len(head)))
        outline = find_outline(head, header, {i for i, row in enumerate(written) if row.startswith('"')})
        cells = [cell for row in outline.sample for cell in row[:200]]
        mark = decimal or decimal_mark(cells) or decimal_mark(dialect.cells_near_commas(body()))
        # Where semicolons separate, the decimal mark is as often a comma as not.
        if mark is None and dialect.separator == ";":
            refuse_ambiguous(cells)
        # pandas reads a path on several cores, so a large file with no comments or notes below is left to it.
        skipped = sum(row.lstrip().startswith("#") and '"' not in row for row in written[: outline.start])
        tidy = hashed == skipped and outline.is_data(dialect.cells(last)) and len(outline.columns) > 1
        tidy = tidy and not dialect.single_quotes
        # An absolute path is never taken for an address.
        source = binary() if packer else file.absolute()
        verbatim = outline.positions(text)
        # pandas warns of chunks that it typed differently, which `read_numbers` reconciles.
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                source if tidy else _tidied(list(body()), dialect, outline),
                encoding=encoding if tidy else "utf-8",
                compression=None,
                sep=r"\s+" if dialect.separator == " " else dialect.separator,
                skiprows=outline.start,
                names=range(outline.width),
                dtype=dict.fromkeys(verbatim, str) or None,
                decimal=mark or ".",
                na_values=[*PLAIN_MARKS, *na],
                keep_default_na=False,
                # Skipping the spaces after separators slows the parser by a fifth.
                skipinitialspace=any(f"{dialect.separator} " in dialect.separator + row for row in written),
                # Chunks save memory on a tall table, but those of a wide one are only a few rows each.
                low_memory=outline.width < 1000,
            )
        # To pandas, a row of bare separators is the same as a row of NA.
        if tidy and has_empty_rows(frame):
            frame = frame[[not dialect.is_padding(row) for row in body() if not dialect.is_blank(row)]]
    except UnicodeError:
        raise ValueError(f'it is not {encoding} text; name its encoding, such as encoding="cp1252"') from None
    except (csv.Error, pd.errors.ParserError) as error:
        cause = re.sub(r"^.*C error: ", "", str(error).strip())
        raise ValueError(f"{cause}; check its quotes, or set separator= or header=") from error
    return outline.name_columns(read_numbers(frame, mark, verbatim))


def _scan(stream: BinaryIO) -> tuple[bytes, int, str]:
    """Some words that are not ASCII, how many lines start with #, and the last line if the file is large."""
    words: list[bytes] = []
    hashed, last = 0, b""
    with stream:
        for count, block in enumerate(iter(lambda: stream.read(_BLOCK_BYTES) + stream.readline(), b"")):
            if count == 0 and re.search(rb"[\0-\x08]", block[:1000]):
                # UTF-16 and binary files are known by their control bytes.
                return block, 0, ""
            if len(words) < 4 and not block.isascii():
                words.append(b" ".join(dict.fromkeys(_FOREIGN_WORD.findall(block))))
            if b"#" in block:
                hashed += len(re.findall(rb'[\r\n][\t ",;|]*#', b"\n" + block))
            last = block if count else b""
    # Among digits an accent or two would be lost. The Western words tip a lone £ or ° towards cp1252.
    sample = b" ".join([b"the and der und de la et le", *words, b""])
    return sample, hashed, last.rstrip().rpartition(b"\n")[2].decode("latin-1")


def _encoding(sample: bytes) -> str:
    import chardet

    if (encoding := chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]) is None:
        raise ValueError("it is not text; give it its format's suffix, or set encoding=")
    # pandas is quickest with UTF-8, of which ASCII is a part.
    return "utf-8" if encoding == "ascii" else encoding


def _tidied(rows: list[str], dialect: Dialect, outline: Outline) -> io.BytesIO:
    """The data rows alone. Blank lines stand in for the rest, so that pandas' errors count lines rightly."""
    del rows[len(rows) - outline.count_notes(map(dialect.cells, reversed(rows))) :]
    for i, row in enumerate(rows):
        if "#" in row and outline.is_comment(dialect.cells(row)):
            rows[i] = "\n"
        elif dialect.is_padding(row):
            # In a single column, that is how a spreadsheet writes an empty cell.
            rows[i] = "\n" if len(outline.columns) > 1 else '""\n'
    return io.BytesIO("".join(["\n" * outline.start, *rows]).encode())

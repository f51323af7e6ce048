"""Read a local file of any supported format as a data frame."""

import bz2
import codecs
import csv
import gzip
import lzma
import re
import warnings
import zlib
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxsel.data.names import Directory, as_list, listing, quoted
from jaxsel.io.cells import mark_missing, read_numbers
from jaxsel.io.delimited import read_delimited
from jaxsel.io.headers import find_header, first_rows, name_columns

_UNSUPPORTED = {".xls", ".xlsb", ".ods", ".zip", ".json", ".rds", ".rdata", ".sav", ".dta", ".pkl", ".mat"}
_NAME_KEYS = ("names", "feature_names", "columns")
_PACKERS = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
# A table has too few words to tell one code page from another, so only the commonest competes with Unicode.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def read_table(
    path: str | PathLike[str],
    *,
    na: str | Sequence[str] = (),
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header: int | None = None,
    text: str | Sequence[str] = (),
) -> pd.DataFrame:
    """Read delimited text (also compressed), Parquet, xlsx, `.npy` or `.npz`, by the file's suffix.

    `na` lists further marks for a missing value, and `text` the columns to keep as they are written, such as
    codes like 007. The rest settle what is otherwise detected: `sheet` is a name or a number from 1, and
    `header` the row of the names, from 1, or 0 if there are none.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal= must be '.' or ',', not {quoted(decimal)}")
    if header is not None and (not isinstance(header, int) or header < 0):
        raise ValueError(f"header= must be a row number from 1, or 0 for no names, not {quoted(header)}")
    file, marks = Path(path), [str(mark).strip() for mark in as_list(na)]
    try:
        _check_file(file)
        _check_encoding(encoding)
        match file.suffix.lower():
            case ".parquet" | ".pq":
                frame = _read_parquet(file)
            case ".xlsx" | ".xlsm":
                frame = _read_workbook(file, sheet, header, decimal, as_list(text))
            case ".npy" | ".npz":
                frame = _read_arrays(file)
            case _:
                frame = _read_text(file, marks, separator, decimal, encoding, header, as_list(text))
        if frame.empty:
            raise ValueError("it has no data rows")
    except MemoryError:
        raise ValueError(f"cannot read {str(path)!r}: it does not fit in memory") from None
    except (OSError, ValueError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise ValueError(f"cannot read {str(path)!r}: {cause}") from error
    return mark_missing(frame, marks)


def _check_file(file: Path) -> None:
    if not file.exists():
        raise ValueError("there is no such file")
    if not file.is_file():
        raise ValueError("it is a folder" if file.is_dir() else "it is not a regular file; save it as one")
    if file.stat().st_size == 0:
        raise ValueError("the file is empty")
    if file.suffix.lower() in _UNSUPPORTED:
        raise ValueError(f"{file.suffix} files are not supported; save it as CSV, Parquet or xlsx")


def _check_encoding(encoding: str | None) -> None:
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise ValueError(f"encoding= names {quoted(encoding)}, which is not a text encoding") from None


def _read_text(
    file: Path,
    na: Sequence[str],
    separator: str | None,
    decimal: str | None,
    encoding: str | None,
    header: int | None,
    text: Sequence[str],
) -> pd.DataFrame:
    import chardet

    if separator is not None:
        separator = _SEPARATORS.get(separator.lower(), separator)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
            raise ValueError(f"separator= must be one character, 'tab' or 'space', not {quoted(separator)}")
    packer = _PACKERS.get(file.suffix.lower())
    data = packer.decompress(file.read_bytes()) if packer else file.read_bytes()
    encoding = encoding or chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=2**23)["encoding"]
    if encoding is None:
        raise ValueError("it is not text; give it its format's suffix, or set encoding=")
    is_utf8 = codecs.lookup(encoding).name in ("ascii", "utf-8", "utf-8-sig")
    # An absolute path is never taken for an address.
    source = file.absolute() if is_utf8 and not packer else None
    try:
        data = (data if is_utf8 else data.decode(encoding).encode()).removeprefix(codecs.BOM_UTF8)
        return read_delimited(data, source, na, separator, decimal, header, text)
    except UnicodeError:
        raise ValueError(f'it is not {encoding} text; name its encoding, such as encoding="cp1252"') from None
    except (csv.Error, pd.errors.ParserError) as error:
        cause = re.sub(r"^.*C error: ", "", str(error).strip())
        raise ValueError(f"{cause}; check its quotes, or set separator= or header=") from error


def _read_parquet(file: Path) -> pd.DataFrame:
    import pyarrow
    import pyarrow.parquet

    # An open file, since Arrow would take some paths for addresses.
    with file.open("rb") as stream:
        try:
            return pyarrow.parquet.ParquetFile(stream).read().to_pandas().reset_index(drop=True)
        except (pyarrow.ArrowException, LookupError, TypeError) as error:
            raise ValueError(f"it is damaged, or not Parquet ({error})") from error


def _read_workbook(
    file: Path, sheet: str | int | None, header: int | None, decimal: str | None, text: Sequence[str]
) -> pd.DataFrame:
    with file.open("rb") as stream, warnings.catch_warnings():
        # openpyxl warns of styles and extensions, which have no bearing on the values.
        warnings.simplefilter("ignore", UserWarning)
        try:
            sheets = pd.read_excel(
                stream,
                None,
                header=None,
                dtype=object,
                na_values=[""],
                keep_default_na=False,
                engine="openpyxl",
            )
        except (ImportError, MemoryError):
            raise
        except Exception as error:
            # A damaged workbook fails with whatever its zip, XML or style parser happens to raise.
            raise ValueError(f"it is damaged, encrypted or not an xlsx workbook ({error})") from error
    grid = sheets[_choose_sheet(sheets, sheet)]
    rows = [[str(cell).strip() for cell in row] for row in grid.to_numpy(object, na_value="")]
    start, body = find_header(first_rows(rows, header), header, literal=range(len(rows)))
    end = len(rows) - body.count_notes(reversed(rows[start:]))
    frame = grid.iloc[[i for i in range(start, end) if not body.skips(rows[i], i + 1)]].infer_objects()
    return name_columns(read_numbers(frame, decimal, body.positions(text)), body)


def _choose_sheet(sheets: dict[str, pd.DataFrame], sheet: str | int | None) -> str:
    titles = list(sheets)
    if sheet is not None:
        if (found := Directory(titles).find(str(sheet))) is not None:
            return titles[found]
        if str(sheet).isdecimal() and 1 <= int(sheet) <= len(titles):
            return titles[int(sheet) - 1]
        raise ValueError(f"sheet= names {quoted(sheet)}, but the sheets are {listing(titles, 8)}")
    filled = {title: grid.notna().sum(axis=1) for title, grid in sheets.items()}
    tables = [title for title in titles if (filled[title] > 1).sum() > 2]
    if len(tables) > 1:
        raise ValueError(f"several sheets hold a table ({listing(tables, 8)}); choose one with sheet=")
    return tables[0] if tables else max(titles, key=lambda title: filled[title].sum())


def _read_arrays(file: Path) -> pd.DataFrame:
    """A matrix's columns are numbered from 0. In an archive, each vector joins them under its own name."""
    with file.open("rb") as stream:
        try:
            loaded = np.load(stream, allow_pickle=False)
            arrays: Any = {"X": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        except MemoryError:
            raise
        except Exception as error:
            # A damaged header or archive fails with whatever its tokenizer or zip reader happens to raise.
            raise ValueError(
                "it is damaged, or holds pickled objects; save plain arrays of numbers"
            ) from error
    if isinstance(loaded, np.ndarray) and loaded.dtype.names:
        return pd.DataFrame(loaded)
    arrays = {key: array for key, array in arrays.items() if np.ndim(array) > 0}
    names = next((arrays.pop(key).ravel().tolist() for key in _NAME_KEYS if key in arrays), None)
    if deep := [key for key, array in arrays.items() if array.ndim > 2]:
        raise ValueError(f"array {quoted(deep[0])} has shape {arrays[deep[0]].shape}, not rows by columns")
    matrices = [key for key, array in arrays.items() if array.ndim == 2 and array.shape[1] != 1]
    if len(matrices) > 1:
        raise ValueError(f"it holds several matrices ({listing(matrices)}); save one, with y as a vector")
    if len({len(array) for array in arrays.values()}) > 1:
        lengths = ", ".join(f"{quoted(key)} {len(array):,}" for key, array in arrays.items())
        raise ValueError(f"its arrays differ in their number of rows: {lengths}")
    frame = pd.DataFrame(arrays.pop(matrices[0]), copy=False) if matrices else pd.DataFrame()
    if names is not None:
        if len(names) != frame.shape[1]:
            raise ValueError(f"it has {len(names):,} names for {frame.shape[1]:,} columns")
        frame.columns = pd.Index(names)
    for key, array in arrays.items():
        frame.insert(frame.shape[1], key, array.ravel(), allow_duplicates=True)
    return frame

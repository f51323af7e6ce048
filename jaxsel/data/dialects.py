"""How a text file's lines divide into rows and cells: its separator and its quotes."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from jaxsel.data.cells import is_number
from jaxsel.data.names import quoted
from jaxsel.data.outline import NOTE_LABEL

_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
# A file of one column is split on a character that no text holds, so that its cells keep their commas.
_NO_SEPARATOR = "\x1f"
# The sniffer takes about a millisecond a kilobyte, and a few lines tell it all that it can learn.
_SNIFFED_CHARACTERS = 8_000
_COMMENT = re.compile(r"\s*#[#\s]")


@dataclass(frozen=True)
class Dialect:
    separator: str
    """A space stands for any run of spaces and tabs."""
    single_quotes: bool = False

    def records(self, lines: Iterable[str]) -> Iterator[str]:
        """The text of each row, in double quotes only. A row goes on for as long as a quote is open."""
        parts: list[str] = []
        for line in lines:
            if self.single_quotes and not parts:
                line = self._quoted_cell.sub(_double_quoted, line)
            text = f'"{line}' if parts else line
            parts.append(line)
            if not ('"' in text and text.count('"') % 2 and self._leaves_quote_open(text)):
                yield "".join(parts)
                parts.clear()
        if parts:
            yield "".join(parts)

    def cells(self, record: str) -> list[str]:
        if self.separator == " ":
            record = record.replace("\t", " ").strip()
        reader = csv.reader([record], delimiter=self.separator, skipinitialspace=True)
        return [cell.strip() for cell in next(reader)]

    def cells_near_commas(self, records: Iterable[str]) -> Iterator[str]:
        """The cells of the first rows that could hold a decimal comma, however far down they are."""
        sign = '"' if self.separator == "," else ","
        for record in islice((row for row in records if sign in row and not _COMMENT.match(row)), 1000):
            yield from self.cells(record)[:200]

    def is_blank(self, record: str) -> bool:
        """Whether pandas skips this line of its own accord."""
        return not record.strip(" \n" if self.separator == "\t" else " \t\n")

    def is_padding(self, record: str) -> bool:
        """Whether a row holds nothing but separators and empty quotes."""
        return not record.lstrip(self.separator + ' \t\n"') and not any(self.cells(record))

    @cached_property
    def _quoted_cell(self) -> re.Pattern[str]:
        edge = r"\s" if self.separator == " " else re.escape(self.separator) + r"\n"
        double = r'"(?:[^"]|"")*+(?P<closed>")?'
        # An apostrophe inside the quotes is escaped, doubled, or followed by more of its word.
        single = rf"'(?P<text>(?:\\'|''|'(?=\w)|[^'\n])*+)'(?= *(?:[{edge}]|$))"
        return re.compile(rf"(?<![^{edge}]) *(?:{double}|{single})")

    def _leaves_quote_open(self, text: str) -> bool:
        cells = [] if _COMMENT.match(text) else self._quoted_cell.finditer(text)
        return any(cell["text"] is None and not cell["closed"] for cell in cells)


def find_dialect(lines: Iterable[str], separator: str | None, spaces: bool) -> Dialect:
    """The dialect of these lines. `spaces` says whether the file's suffix lets spaces separate words."""
    comment, sample = _sample(lines)
    if separator is None:
        separator = " " if _spaced(sample) else _sniff(sample, comment, spaces)
    else:
        separator = _NAMES.get(separator.lower(), separator)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
            raise ValueError(f"separator= must be one character, 'tab' or 'space', not {quoted(separator)}")
    double, single = Dialect(separator), Dialect(separator, single_quotes=True)
    rows = [[dialect.cells(record) for record in dialect.records(sample)] for dialect in (double, single)]
    # Apostrophes that merely happen to pair up, as in 'tis,dogs', would join cells in some rows only.
    as_even = len(set(map(len, rows[1]))) <= len(set(map(len, rows[0])))
    return single if rows[0] != rows[1] and as_even else double


def _sample(lines: Iterable[str]) -> tuple[str, list[str]]:
    """The last comment above the table, which may hold its names, and the first lines but for remarks."""
    comment, size = "", 0
    sample: list[str] = []
    for line in filter(str.strip, lines):
        if not sample and (_COMMENT.match(line) or (line[0] == "#" and not re.search(r"\W\d", line))):
            comment = line.lstrip("# ")
        elif not (_COMMENT.match(line) or NOTE_LABEL.match(line.lstrip('"'))):
            sample.append(line.replace("\0", ""))
            size += len(line)
        if size > _SNIFFED_CHARACTERS and len(sample) > 3:
            break
    return comment, sample or [comment]


def _spaced(sample: list[str]) -> bool:
    """Whether spaces separate cells even though the file has tabs or is called CSV."""
    if any(re.search(r"[;|]|, |,\n", re.sub(r'".*?"', "", line)) for line in sample[-3:]):
        return False
    rows = [Dialect(" ").cells(line) for line in sample]
    # A title or a note has no numbers, and need not line up with the rows that have.
    widths = [len(row) for row in rows]
    numeric = [i for i, row in enumerate(rows) if 2 * sum(map(is_number, row)) >= len(row)]
    if not numeric or len(set(widths[max(numeric[0] - 1, 0) : numeric[-1] + 1])) > 1:
        return False
    tabbed = [Dialect("\t").cells(line) for line in sample[max(numeric[0] - 1, 0) : numeric[-1] + 1]]
    crowded = (
        sum(map(is_number, cell.split())) > 1 and not is_number(cell) for row in tabbed for cell in row
    )
    return any(crowded) or len(set(map(len, tabbed))) > 1


def _sniff(sample: list[str], comment: str, spaces: bool) -> str:
    lines = [re.sub(" +", " ", line.strip(" \n"))[: _SNIFFED_CHARACTERS // 2] for line in sample]
    # Under a single name, 1,5 is one number.
    numbers = all("," in line and is_number(line) for line in lines[1:] if re.search(r"[,;|\t ]", line))
    if numbers and not re.search(r"[,;|\t]", lines[0]) and any("," in line for line in lines):
        return _NO_SEPARATOR
    unquoted = [re.sub(r"\".*?\"|(?<!\w)'.*?'(?!\w)", "x", line) for line in lines]
    # Spaces are the last resort, for rows that hold no other separator than a decimal comma.
    spaces = spaces and 2 * sum(bool(re.search(r"[;|\t]|,\D|\D,", line)) for line in unquoted) < len(lines)
    # A separator comes equally often in most lines. The sniffer, which a title or a footnote can mislead in
    # a short file, chooses among the marks that do so best.
    evenness = {
        mark: max(Counter(line.count(mark) for line in (comment, *unquoted) if mark in line).values())
        for mark in ",;\t|" + " " * spaces
        if 2 * sum(mark in line for line in unquoted) >= len(lines) + (mark == " ")
    }
    best = [mark for mark in evenness if evenness[mark] == max(evenness.values())]
    best = [mark for mark in best if mark != " "] or best
    if len(best) < 2:
        return best[0] if best else _NO_SEPARATOR
    import clevercsv

    try:
        dialect = clevercsv.Sniffer().sniff("\n".join(lines), delimiters=best)
    except clevercsv.Error:
        dialect = None
    # Commas in the names and in the decimals can make a table with semicolons split evenly on either.
    if dialect is None or (dialect.delimiter == "," and all(";" in line for line in lines)):
        raise ValueError("its separator is unclear; name it with separator=")
    return dialect.delimiter or _NO_SEPARATOR


def _double_quoted(cell: re.Match[str]) -> str:
    if cell["text"] is None:
        return cell[0]
    return '"' + re.sub(r"[\\']'", "'", cell["text"]).replace('"', '""') + '"'

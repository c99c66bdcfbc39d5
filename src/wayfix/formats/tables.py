"""The one table reader and writer: CSV and whitespace tables, as spreadsheets and people save them.

Only comments, empty rows, repeated headings and what stands above the table are passed over. Every other
line is a row, and gives either its numbers or a message with its place.
"""

import csv
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError, errors_in
from wayfix.formats import spelling

MAX_BYTES = 200_000_000
"""Some six hours of poses at 100 Hz."""
TIME_HEADINGS = ("time", "timestamp", "stamp", "t", "seconds", "sec")

_LATEST = 1e11
"""Seconds: the year 5000. A larger time since 1970 is in a smaller unit."""
_SEPARATORS = ("\t", ";", ",", "|", " ")
_COMMENT = ("#", "%", "//")
_END_COMMENT = re.compile(rf" (?!{spelling.SPREADSHEET_ERROR.pattern})#.*")
_BLANK = ' \t,;|"\N{NO-BREAK SPACE}'
_FORMULA = ("=", "+", "-", "@", "\t", "\r")
_SAMPLE = 40
"""Rows that are looked at to tell how the table is written."""


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of text. A column is asked for by its index or by its name."""

    path: Path
    header: tuple[str, ...]
    """The headings as written, or none. A comment just above the rows counts, if it is as wide as they."""
    texts: list[str]
    lines: list[int]
    """Each row as written, and the line of the file that it is on."""
    separator: str

    @cached_property
    def rows(self) -> list[list[str]]:
        """Each row's cells. They take several times the memory of the file, so `numbers` does without."""
        return [_split(text, self.separator) for text in self.texts]

    def find(self, *names: str) -> int | None:
        """The column with the first of these names, whatever its case, spacing and unit."""
        whole = [spelling.name_in(heading) for heading in self.header]
        bare = [spelling.name_in(spelling.without_unit(heading)) for heading in self.header]
        for keys in (whole, bare):
            for name in map(spelling.name_in, names):
                if keys.count(name) > 1:
                    raise InputError(f"{self.path} has {keys.count(name)} columns called {name}: keep one")
                if name in keys:
                    return keys.index(name)
        return None

    def filled(self) -> list[int]:
        """The columns that hold anything, in a sample of rows from top to bottom."""
        rows = [_split(text, self.separator) for text in self.texts[:: len(self.texts) // _SAMPLE + 1]]
        return sorted({at for row in rows for at, cell in enumerate(row) if cell})

    def text(self, column: int | str) -> list[str]:
        """One column's cells. A row that ends before it has an empty one."""
        index = self._index(column)
        return [row[index] if index < len(row) else "" for row in self.rows]

    def numbers(self, *columns: int | str, missing: bool = False) -> Array:
        """These columns, with shape (rows, columns). With `missing`, an empty cell is NaN and no error."""
        values = self._plain_numbers([self._index(column) for column in columns])
        if values is None:
            values = np.column_stack([self._spelled_numbers(column) for column in columns])
        if not missing and not np.isfinite(values).all():
            row, at = np.argwhere(~np.isfinite(values))[0]
            raise self._not_a_number(row, columns[at])
        return values

    def unit(self, column: int) -> float:
        """The factor from the unit in a column's heading to metres, radians and seconds."""
        with errors_in(self.path):
            return spelling.unit_in(self.header[column]) if column < len(self.header) else 1.0

    def place(self, row: int) -> str:
        """The file and line of a row, to start an error message with."""
        return f"{self.path}, line {self.lines[row]}"

    def refuse(self, wrong: Array, cause: str) -> None:
        """Raise an error with the place of the first row that is `wrong`, if any is."""
        if wrong.any():
            raise InputError(f"{self.place(int(wrong.argmax()))}: {cause}")

    def check_seconds(self, times: Array) -> None:
        """Refuse rows whose times since 1970 are too large to be in seconds."""
        self.refuse(times > _LATEST, "the time is not in seconds. Head it time_ms, time_us or time_ns")

    def _index(self, column: int | str) -> int:
        index = self.find(column) if isinstance(column, str) else column
        if index is None:
            found = ", ".join(self.header) or "no headings"
            raise InputError(f"{self.path} needs a column headed {column}, and has {found:.200}")
        return index

    def _plain_numbers(self, columns: list[int]) -> Array | None:
        """The columns at NumPy's speed, if no cell of them is missing, grouped or quoted."""
        mark, delimiter = self._decimal_mark, self.separator.strip(" ") or None
        if not self.texts or any('"' in text or " #" in text for text in self.texts):
            return None
        swap = str.maketrans(",.", ".,")
        texts = self.texts if mark == "." else (text.translate(swap) for text in self.texts)
        with suppress(ValueError):
            return np.loadtxt(texts, comments=None, delimiter=delimiter, usecols=columns, ndmin=2)
        return None

    def _spelled_numbers(self, column: int | str) -> Array:
        mark = self._decimal_mark
        numbers = [spelling.number_in(cell, mark) for cell in self.text(column)]
        if None in numbers:
            raise self._not_a_number(numbers.index(None), column)
        return np.array(numbers, float)

    def _not_a_number(self, row: int, column: int | str) -> InputError:
        name = column if isinstance(column, str) else column + 1
        cell = self.text(column)[row]
        found = f"not {cell!r:.60}" if cell else "and has none"
        return InputError(
            f"{self.place(row)}: column {name} needs a number like 1{self._decimal_mark}5, {found}"
        )

    @cached_property
    def _decimal_mark(self) -> str:
        """The mark of the first number that can be read one way only. Failing that, 1.234 is not 1234."""
        sign_of_a_comma = '"' if self.separator == "," else ","
        if not any(sign_of_a_comma in text for text in self.texts):
            return "."
        doubt = ""
        for row, text in enumerate(self.texts):
            for cell in _split(text, self.separator):
                marks = spelling.decimal_marks(cell)
                if len(marks) == 1:
                    return marks[0]
                if marks and "," in cell:
                    doubt = doubt or f"{self.place(row)}: {cell} may hold decimals or thousands"
        if doubt:
            raise InputError(f"{doubt}: save the numbers with a decimal point and no grouping")
        return "."


def read_table(path: Path | str) -> Table:
    """Read a table, past any comments, empty rows and title above it, whatever separates its cells."""
    path = Path(path)
    texts = _read_lines(path)
    filled = [at for at, text in enumerate(texts) if text.strip(_BLANK) and not _is_comment(text)]
    if not filled:
        raise InputError(f"{path} is empty: it holds no rows")
    try:
        separator = _separator([texts[at] for at in filled[-_SAMPLE:]])
        header, first = _top([texts[at] for at in filled], separator)
        header = header or _header_in_comment(texts[: filled[first] + 1], separator)
        repeats = {texts[at] for at in filled[:first]}  # files that were joined have their top again
        kept = [at for at in filled[first:] if texts[at] not in repeats]
        table = Table(path, tuple(header), [texts[at] for at in kept], [at + 1 for at in kept], separator)
        _check_widths(table)
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}") from None
    return table


def write_table(path: Path | str, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write CSV. None and NaN become empty cells, and text that a spreadsheet would run gets a quote."""
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, header))
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, float | np.floating):
        return float(value) if value == value else None
    if isinstance(value, str | Path):
        text = str(value)
        is_formula = text.lstrip(" ").startswith(_FORMULA) and not spelling.decimal_marks(text)
        return f"'{text}" if is_formula else text
    return value


def _read_lines(path: Path) -> list[str]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES:,} bytes for a table: thin it out")
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_BYTES)
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text: save it as CSV UTF-8")
    return text.split("\n")


def _is_comment(text: str) -> bool:
    text = text.lstrip()
    return text.startswith(_COMMENT) and not spelling.SPREADSHEET_ERROR.match(text)


def _split(text: str, separator: str) -> list[str]:
    if '"' in text:
        text = text.strip() if separator == " " else text
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    elif separator == " ":
        return (_END_COMMENT.sub("", text) if "#" in text else text).split()
    else:
        cells = text.split(separator)
    return [cell.strip() for cell in cells]


def _separator(texts: list[str]) -> str:
    """Of the separators that split the rows at all, the one that leaves most of the cells as numbers."""

    def merit(separator: str) -> tuple[bool, float]:
        cells = [cell for text in texts for cell in _split(text, separator) if cell]
        return len(cells) > len(texts), _count_values(cells) / max(len(cells), 1)

    return max(_SEPARATORS, key=merit)


def _top(texts: list[str], separator: str) -> tuple[list[str], int]:
    """The headings, if there are any, and the index of the first row below them and any title."""
    counts = [_count_values(_split(text, separator)) for text in texts[-_SAMPLE:]]
    if not any(counts):
        return _split(texts[0], separator), 1
    usual = np.median([count for count in counts if count])
    above = []
    for cells in (_split(text, separator) for text in texts):
        if 2 * _count_values(cells) > usual or _count_values(cells[:1]):
            break
        above.append(cells)
    # A row with gaps may come before that first full one, so look upward for a row of nothing but words.
    wide = [at for at, row in enumerate(above) if _width(row) >= min(_width(cells), 2)]
    candidates = [at for at in wide if not _count_values(above[at])] or wide
    if not candidates:
        return [], len(above)
    at = candidates[-1]
    if at - 1 in candidates and _are_units(above[at]):
        at -= 1
    if at + 1 < len(texts) and _are_units(below := _split(texts[at + 1], separator)):
        units = [f" ({unit})" if (unit := cell.strip("[]()-")) else "" for cell in below]
        return [name + unit for name, unit in zip_longest(above[at], units, fillvalue="")], at + 2
    return above[at], at + 1


def _are_units(cells: list[str]) -> bool:
    """Whether a row holds only units. A dash stands for none."""
    return all(cell.strip("[]()") in ("", "-", "px", "pixels") or spelling.factor_of(cell) for cell in cells)


def _header_in_comment(texts: list[str], separator: str) -> list[str]:
    """The comment just above the last of these lines, if it has as many cells."""
    *above, row = [text for text in texts if text.strip()]
    cells = _split(above[-1].lstrip("#%/ "), separator) if above and _is_comment(above[-1]) else []
    return cells if _width(cells) == _width(_split(row, separator)) and not _count_values(cells) else []


def _check_widths(table: Table) -> None:
    headings, separator = len(table.header), table.separator
    for row, text in enumerate(table.texts if headings else ()):
        at_most = len(text.split()) if separator == " " else text.count(separator) + 1
        if at_most > headings and (width := _width(_split(text, separator))) > headings:
            raise InputError(
                f"{table.place(row)}: it has {width} cells under {headings} headings. "
                "If a comma is part of a number, write a decimal point"
            )


def _count_values(cells: list[str]) -> int:
    return sum(map(spelling.is_value, cells))


def _width(cells: list[str]) -> int:
    return max((at + 1 for at, cell in enumerate(cells) if cell), default=0)

"""Points as rows of text, from a scanner's software or a spreadsheet. NumPy reads the numbers."""

import csv
import itertools
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...arrays import Array
from ...errors import InputError
from ...units import METRES
from ..limits import check_size
from ..model import Surface, cloud

_BLOCK = 2**22  # characters read at a time
_SAMPLE = 1000  # lines from which the layout is worked out
_NAMES = (
    ("x", "easting", "east", "e"),
    ("y", "northing", "north", "n"),
    ("z", "elevation", "height", "altitude", "elev", "h"),
)
_DEGREES = {"lat", "latitude", "lon", "long", "longitude"}
_NUMBER = re.compile(r"[-+]?([.,]?\d(?:[\d.,]|[\s'](?=\d{3}(?!\d)))*(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_GROUPED = re.compile(r"[.,].*[.,]|[\s']")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# A line with no point on it: empty cells, a comment, or the count that begins each scan in a PTS file.
_OTHER = re.compile(r'\n(?:[ \t,;"]*|[ \t]*(?:#(?![A-Z/]+[!?,;\t])|//).*|[ \t]*(\d+)[ \t,;]*)(?=\n)')


@dataclass(frozen=True)
class _Layout:
    headings: int  # lines before the first point
    delimiter: str | None  # None for any white space
    columns: tuple[int, ...]
    width: int
    decimal_comma: bool
    metres_per_unit: float | None

    def numbers(self, text: str) -> Array:
        if self.decimal_comma and self.delimiter == ",":  # The numbers are in quotes.
            text = "\n".join(";".join(cells) for cells in csv.reader(text.split("\n")))
        delimiter = ";" if self.decimal_comma and self.delimiter == "," else self.delimiter
        if self.decimal_comma:  # Swapped, so that a point among decimal commas is an error.
            text = text.translate(str.maketrans(",.", ".,"))
        lines = text.strip("\n").split("\n")
        return np.loadtxt(lines, delimiter=delimiter, usecols=self.columns, quotechar='"', comments=None, ndmin=2)


def read(path: Path) -> Surface:
    parts, counts, line = [np.zeros((0, 3))], [], 1
    with path.open(encoding="utf-8-sig", errors="replace") as file:  # Only a heading can hold other than ASCII.
        layout = _layout(file.read(_BLOCK).split("\n")[:_SAMPLE])
        file.seek(0)
        counts += _OTHER.findall("\n" + "".join(itertools.islice(file, layout.headings)))
        line += layout.headings
        while block := file.read(_BLOCK) + file.readline(_BLOCK):
            pieces = _OTHER.split(f"\n{block}\n")
            counts += pieces[1::2]
            if (text := "".join(pieces[::2])).strip():
                try:
                    parts.append(layout.numbers(text))
                except ValueError:
                    raise InputError(_first_fault(block, line, layout)) from None
            line += block.count("\n")
            check_size(points=sum(map(len, parts)))
            last = block.rpartition("\n")[2]
    if 0 < len(_cells(last, layout.delimiter)) < layout.width and _NUMBER.match(last.strip(' \t"')):
        raise InputError(f"the file is cut short in line {line}")
    points, declared = np.concatenate(parts), [int(count) for count in counts if count]
    if declared and sum(declared) != len(points):
        raise InputError(f"cut short or damaged: it declares {sum(declared):,} points and holds {len(points):,}")
    return cloud(points, metres_per_unit=layout.metres_per_unit)


def _cells(line: str, delimiter: str | None) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) if delimiter else line.split()
    while cells and not cells[-1].strip():
        cells.pop()
    return [cell.strip(' \t"') for cell in cells]


def _numeric(line: str, delimiter: str | None) -> bool:
    cells = _cells(line, delimiter)
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
    return numbers >= 3 and not (delimiter is None and any(cell.endswith(",") for cell in cells))


def _layout(lines: list[str]) -> _Layout:
    if "\0" in lines[0]:
        raise InputError("it is not UTF-8 text, and may be UTF-16; in a spreadsheet, save it as CSV UTF-8")
    rows = (at for at, line in enumerate(lines) if not line.lstrip().startswith(("#", "//")))
    marks = (";",) if sum(";" in line for line in lines) > len(lines) / 2 else ("\t", None, ",", ";")
    found = next(((at, mark) for at in rows for mark in marks if _numeric(lines[at], mark)), None)
    if found is None:
        raise InputError("it has no row of three numbers that are set apart by spaces, tabs, commas or semicolons")
    first, delimiter = found
    table = [_cells(line, delimiter) for line in lines[first:] if _numeric(line, delimiter)]
    above = [line for line in lines[:first] if not _OTHER.match(f"\n{line.lstrip('#/')}\n")]
    for line in above:
        parts = _cells(line, delimiter)
        decimals = sum(bool(_NUMBER.fullmatch(cell) and {".", ","} & set(cell)) for cell in parts)
        spoilt = decimals >= 2 and len(parts) == len(table[0]) and not line.lstrip().startswith(("# ", "//"))
        if spoilt or (_NUMBER.match(line.strip(' \t"')) and len(parts) >= 2):
            raise InputError(f"line {lines.index(line) + 1} is neither a heading nor a point: {line[:80]!r}")
    columns, unit = _named_columns(above[-1] if above else "", delimiter, len(table[0]))
    if not columns and len(table[0]) > 3 and _numbered(table):
        raise InputError("its first column may hold point numbers; add a first row that names the columns X, Y and Z")
    columns = columns or (0, 1, 2)
    commas = [cell for row in table for at, cell in enumerate(row) if at in columns and "," in cell]
    cells = (cell for row in table for at, cell in enumerate(row) if at in columns and _NUMBER.fullmatch(cell))
    if grouped := next(filter(_GROUPED.search, cells), None):
        raise InputError(f"its numbers have thousands separators, as in {grouped}; save them without")
    if delimiter == "," and not above and _split_decimals(table):
        raise InputError("it seems to have decimal commas as well as commas between its columns; use semicolons")
    # Spreadsheets use semicolons where the comma is the decimal mark.
    if commas and delimiter != ";" and all(map(_THOUSANDS.fullmatch, commas)):
        raise InputError(f"the comma in {commas[0]} may mark decimals or thousands; save it with decimal points")
    return _Layout(first, delimiter, columns, min(map(len, table[:-1] or table)), bool(commas), unit)


def _named_columns(heading: str, delimiter: str | None, width: int) -> tuple[tuple[int, ...], float | None]:
    """Where a heading such as `ID, X (m), Y (m), Z (m)` puts the coordinates, and their unit."""
    cells = _cells(re.sub(r"\s+(?=[(\[])", "", heading.lstrip("#/ ").casefold()), delimiter)
    words = [re.findall(r"[^\W_]+", cell) or [""] for cell in cells]
    names = [each[0] for each in words]
    places = [next((names.index(name) for name in spellings if name in names), -1) for spellings in _NAMES]
    if min(places) < 0 and _DEGREES & set(names):
        raise InputError("its coordinates are degrees of longitude and latitude; project them first, such as to UTM")
    if min(places) < 0 or max(places) >= width:
        return (), None
    units = {METRES.get(words[at][-1]) for at in places}
    if len(units - {None}) > 1:
        raise InputError("its heading gives the three coordinates different units")
    return tuple(places), units.pop() if len(units) == 1 else None


def _numbered(table: list[list[str]]) -> bool:
    """Whether the first column counts upwards, other than along one row of a grid."""
    if len(table) < 3 or not all(row[0].isdecimal() for row in table) or len({row[1] for row in table}) == 1:
        return False
    return all(int(row[0]) < int(after[0]) for row, after in itertools.pairwise(table))


def _split_decimals(table: list[list[str]]) -> bool:
    """Whether rows such as 12,500,3,025,0,750 are three numbers: no whole number is written with a leading zero."""
    whole = all(len(row) >= 6 and not any("." in cell for cell in row[:6]) for row in table)
    return whole and any(re.fullmatch(r"0\d+", cell) for row in table for cell in row[1:6:2])


def _first_fault(block: str, start: int, layout: _Layout) -> str:
    for number, line in enumerate(block.split("\n"), start):
        try:
            if not _OTHER.match(f"\n{line}\n"):
                layout.numbers(line)
        except ValueError:
            return f"line {number} lacks a coordinate, or has one that is not a plain number: {line[:80]!r}"
    return "one of its quotation marks is not closed"

"""Reading CSV lists as spreadsheets save them, and writing CSV tables that are safe to open in one."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from onevoice.core.errors import InputError
from onevoice.io.files import write_text

SEPARATORS = ",;\t"
FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


@dataclass(slots=True)
class CsvRow:
    source: Path
    line: int
    cells: list[str]  # as written
    values: dict[str, str]  # stripped, by lower-case column name

    def __getitem__(self, column: str) -> str:
        return self.values.get(column, "")

    @property
    def location(self) -> str:
        return f"{self.source}, line {self.line}"

    def resolve_path(self, column: str) -> Path:
        """Return the path in `column`, relative to the CSV file. Both slash and backslash separate components."""
        return self.source.parent / self[column].replace("\\", "/")


def normalize_name(name: str) -> str:
    r"""Return the form in which a typed `name` is compared: case-folded, NFKC and with single spaces.

    >>> normalize_name("Zo\u00eb 1") == normalize_name("ZOE\u0308\u00a0 1")
    True
    """
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def read_text(path: Path) -> str:
    """Return the text of the list at `path`."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot read this list ({error.strerror})") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as 'CSV UTF-8'") from error


def read_table(path: Path, required_columns: Sequence[str]) -> tuple[list[str], list[CsvRow]]:
    """Return the header and the non-empty rows of `path`. The header is the first row with all `required_columns`."""
    text = read_text(path)
    try:
        for separator in SEPARATORS:
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            for header in reader:
                names = [cell.strip().lower() for cell in header]
                if set(required_columns) <= set(names):
                    if duplicates := [name for name in names if name and names.count(name) > 1]:
                        raise InputError(f"{path}: the header names the column '{duplicates[0]}' twice; remove one")
                    return header, [_parse_row(path, reader.line_num, names, x) for x in reader if "".join(x).strip()]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: is not CSV ({error})") from error
    raise InputError(f"{path}: no row names the columns {', '.join(required_columns)}; add that header")


def _parse_row(path: Path, line: int, names: list[str], cells: list[str]) -> CsvRow:
    if len(cells) != len(names):
        if "".join(cells[len(names) :]).strip():
            remedy = "quote any cell that holds a separator"
            raise InputError(f"{path}, line {line}: has more cells than the header; {remedy}")
        cells = (cells + [""] * len(names))[: len(names)]
    return CsvRow(path, line, cells, dict(zip(names, map(str.strip, cells), strict=True)))


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write `header` and `rows` to `path`. None and NaN become empty cells, and formulas get a leading apostrophe."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_escape_cell, row) for row in (header, *rows))
    write_text(path, text.getvalue())


def unescape_cell(cell: str) -> str:
    """Return the text for which `write_table` wrote `cell`."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_PREFIXES) else cell


def _escape_cell(value: object) -> object:
    if isinstance(value, str) and value.startswith(FORMULA_PREFIXES):
        return value if value[0] in "+-" and value[1:].replace(".", "", 1).isdecimal() else "'" + value
    return "" if value != value else value

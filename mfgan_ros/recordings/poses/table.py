"""The rows of a pose file, however it was saved: any separator, headers, comments."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mfgan_ros.errors import MfganError
from mfgan_ros.recordings.text import COMMENT, NUMBER, fields_of, read_lines

EMPTY = "\0"  # stands for an empty cell; no text file holds it


@dataclass(frozen=True)
class PoseTable:
    """Cells stay text until asked for: a float cannot hold a stamp in nanoseconds."""

    path: Path
    headers: list[list[str]]  # each line above the rows, as if it named their columns
    rows: list[list[str]]
    lines: list[int]
    first_line: str

    @property
    def width(self) -> int:
        return len(self.rows[0])

    def fault(self, row: int, what: str) -> MfganError:
        return MfganError(f"{self.path}, line {self.lines[row]}: {what}")

    def numbers(self, *columns: int) -> NDArray[np.float64]:
        cells = [[row[column] for column in columns] for row in self.rows]
        try:
            return np.array(cells, np.float64)
        except ValueError:
            row, cell = next(
                (i, cell)
                for i, row in enumerate(cells)
                for cell in row
                if not NUMBER.fullmatch(cell)
            )
            raise self.fault(row, f"{cell.strip(EMPTY)!r} is not a number") from None

    def stamps(self, column: int) -> list[str]:
        if not (finite := np.isfinite(self.numbers(column)[:, 0])).all():
            row = int(np.argmin(finite))
            raise self.fault(row, f"{self.rows[row][column]!r} is not a stamp")
        return [row[column] for row in self.rows]

    def is_text(self, column: int) -> bool:
        return not any(NUMBER.fullmatch(row[column]) for row in self.rows)

    def is_counter(self, column: int = 0) -> bool:
        """Whether it holds rising whole numbers, too small to be dates."""
        if not all(NUMBER.fullmatch(row[column]) for row in self.rows):
            return False
        values = self.numbers(column)[:, 0]
        whole = (values == values.round()) & (values >= 0) & (values < 1e8)
        return bool(whole.all() and (np.diff(values) > 0).all())

    def without_first_column(self) -> "PoseTable":
        return replace(self, rows=[row[1:] for row in self.rows])


def read_table(path: Path) -> PoseTable:
    """Text above the first row of numbers may be a header; text below it is an error."""
    above: list[str] = []
    rows: list[list[str]] = []
    numbers, lines = [], list(read_lines(path))
    for number, line in enumerate(lines, 1):
        cells = _cells(line)
        if not rows and not _is_data(cells):
            above.append(line)
        elif cells and line not in above:  # files joined end to end repeat their header
            rows.append(cells)
            numbers.append(number)
    if not rows:
        raise MfganError(f"{path} holds no poses")
    table = PoseTable(path, list(map(names_of, above)), rows, numbers, lines[numbers[0] - 1])
    for index, row in enumerate(rows):
        if len(row) != table.width:
            raise table.fault(index, f"{len(row)} values, but the first pose has {table.width}")
    return _without_empty_columns(table)


def names_of(line: str) -> list[str]:
    """In lower case, each with its unit if it has one."""
    line = re.sub(r"^[\s#%]*(\w+:\s)?", "", line.lower().replace('"', "")).strip()
    if re.search("[,;\t]", line):
        return [name.strip() for name in re.split("[,;]|\t+", line.rstrip(",;"))]
    return re.sub(r"\s+(?=[\[(])", "", line).split()


def _cells(line: str) -> list[str]:
    """An empty cell keeps its place, or the columns after it would shift."""
    line = COMMENT.sub("", line).replace('"', "").rstrip(",; \t")
    return fields_of(re.sub(r"(^|[,;])\s*(?=[,;])", rf"\1{EMPTY}", line))


def _is_data(cells: list[str]) -> bool:
    if len(cells) > 2 and _counts_up(cells):  # pandas numbers its columns
        return False
    cells = [cell for cell in cells if cell != EMPTY]
    numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in cells)
    fractions = len(re.findall(r"\.\d", " ".join(cells)))  # a damaged first row is no title
    return max(numbers, fractions) > 6 or (len(cells) > 2 and numbers > 0.7 * len(cells))


def _counts_up(cells: list[str]) -> bool:
    cells = cells[1:] if cells[0] == EMPTY else cells
    return cells == [str(column) for column in range(len(cells))]


def _without_empty_columns(table: PoseTable) -> PoseTable:
    empty = {n for n in range(table.width) if all(row[n] == EMPTY for row in table.rows)}

    def kept(cells: list[str]) -> list[str]:
        return [cell for column, cell in enumerate(cells) if column not in empty]

    headers = [kept(names) if len(names) >= table.width else names for names in table.headers]
    return replace(table, headers=headers, rows=list(map(kept, table.rows))) if empty else table

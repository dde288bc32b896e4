"""The small text files that stand beside images."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import yaml

from mfgan_ros.errors import MfganError

Row = TypeVar("Row")

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A).*")  # a spreadsheet's #REF! is a lost value


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def read_lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in file:
            if "\0" in line:
                raise MfganError(f"{path} is not UTF-8 text; save it as such")
            yield unicodedata.normalize("NFKC", line.rstrip("\n")).replace("\N{MINUS SIGN}", "-")


def fields_of(line: str) -> list[str]:
    """Whatever separates them, and without quotes or a comment."""
    line = COMMENT.sub("", line)
    if re.search(r"[;\t]", line.strip()):  # then a comma between digits is a decimal mark
        line = re.sub(r"(?<=\d),(?=\d)", ".", line)
    return line.replace(",", " ").replace(";", " ").replace('"', " ").split()


def each_row(path: Path, parse: Callable[[list[str]], Row]) -> Iterator[Row]:
    """`parse` of the fields of each line that is neither blank nor a comment."""
    for number, line in enumerate(read_lines(path), start=1):
        try:
            yield from [parse(fields)] if (fields := fields_of(line)) else []
        except (ValueError, IndexError, ArithmeticError):
            raise MfganError(f"{path}, line {number}: cannot read {line[:60]!r}") from None


def read_rows(path: Path, parse: Callable[[list[str]], Row]) -> list[Row]:
    return list(each_row(path, parse))


def finite(fields: list[str], count: int) -> list[float]:
    """For `read_rows`: exactly so many numbers."""
    values = [float(field) for field in fields]
    if len(values) != count or not all(map(math.isfinite, values)):
        raise ValueError(fields)
    return values


def read_yaml(path: Path) -> Any:
    """Scalars stay strings: YAML 1.1 would not take 1e-05 for a number anyway."""
    text = read_text(path).replace("%YAML:1.0", "")  # OpenCV's header is not YAML
    try:
        return yaml.load(text, yaml.BaseLoader) or {}
    except yaml.YAMLError as error:
        raise MfganError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None

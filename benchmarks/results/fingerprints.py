"""Digests of whatever a figure depends on, so that the cache never outlives it."""

import ast
import hashlib
import shlex
import shutil
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from mfgan_ros.model.files import PRECISIONS, export_path
from mfgan_ros.odometry import ExternalCommand, System

PROJECT = Path(__file__).parents[2]
MODEL_CODE = "mfgan_ros.enhancer", "mfgan_ros.model"  # no baseline runs it


@cache
def of_code(*modules: str, project: Path = PROJECT) -> str:
    """Of the modules and all that they import from the project, short of the model's code."""
    return _of_sources(modules, project, stop_at=MODEL_CODE)


def of_model(file: Path, project: Path = PROJECT) -> str:
    """Of the file, its exports and the code that runs them."""
    files = [file, *(export_path(file, precision) for precision in PRECISIONS)]
    by_name = [  # runtimes are imported by name, which no import statement shows
        ".".join(path.relative_to(project).with_suffix("").parts)
        for package in MODEL_CODE
        for path in project.joinpath(*package.split(".")).rglob("*.py")
    ]
    code = _of_sources([*MODEL_CODE, *by_name], project, stop_at=())
    return _digest([code.encode(), *(path.read_bytes() for path in files if path.is_file())])


@cache
def of_system(system: System) -> str:
    """An external system's code is its command, and the files that the command names."""
    words = shlex.split(system.command) if isinstance(system, ExternalCommand) else []
    files = [Path(shutil.which(word) or word) for word in words]
    return _digest([*map(str.encode, words), *(f.read_bytes() for f in files if f.is_file())])


def _of_sources(modules: Iterable[str], project: Path, stop_at: tuple[str, ...]) -> str:
    trees, waiting = dict[Path, ast.Module](), list(modules)
    while waiting:
        stem = project.joinpath(*waiting.pop().split("."))
        for path in stem.with_suffix(".py"), stem / "__init__.py":
            if path.is_file() and path not in trees:
                trees[path] = ast.parse(path.read_bytes())
                waiting += [name for name in _imports(trees[path]) if not name.startswith(stop_at)]
    # A syntax tree has neither comments nor layout, which change no figure.
    return _digest(ast.dump(trees[path]).encode() for path in sorted(trees))


def _imports(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield from (node.module, *(f"{node.module}.{each.name}" for each in node.names))


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]

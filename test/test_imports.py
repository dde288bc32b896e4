"""Imports point one way, so that a vehicle installs and loads only what it runs."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "mfgan_ros"
# A room may import only those in the rows above its own.
ROOMS = [
    {"errors"},
    {"settings", "storage", "image"},
    {"camera", "geometry"},
    {"model"},
    {"enhancer"},
    {"simulate"},
    {"recordings"},
    {"live", "odometry"},
    {"evaluation"},
    {"training", "ros"},
    {"cli"},
    {"__init__", "__main__"},
]
ONLY_IMPORTED_BY = {"rclpy": {"ros"}, "openvino": {"model"}, "numba": {"odometry"}}


def name_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULES = {name_of(path): path for path in PACKAGE.rglob("*.py")}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


IMPORTS = {name: set(imported_by(path)) for name, path in MODULES.items()}


def room_of(module):
    return MODULES[module].relative_to(PACKAGE).parts[0].removesuffix(".py")


def test_imports_point_one_way():
    row = {room: number for number, rooms in enumerate(ROOMS) for room in rooms}
    wrong = [
        f"{module} imports {other}"
        for module, others in IMPORTS.items()
        for other in others & MODULES.keys()
        if room_of(other) != room_of(module) and row[room_of(other)] >= row[room_of(module)]
    ]
    assert wrong == []


def test_no_modules_import_each_other():
    assert MODULES.keys() <= set(TopologicalSorter(IMPORTS).static_order())  # raises on a cycle


def test_at_most_four_modules_lie_at_the_top():
    assert len(list(PACKAGE.glob("*.py"))) <= 4


def test_the_tests_mirror_the_package():
    folders = {path.parent.relative_to(ROOT / "test") for path in ROOT.glob("test/**/test_*.py")}
    assert {each for each in folders if not (PACKAGE / each).is_dir()} == {Path("benchmarks")}


def test_benchmarks_import_nothing_from_the_tests():
    helpers = {"test", *(path.stem for path in ROOT.glob("test/*.py"))}
    for path in ROOT.glob("benchmarks/**/*.py"):
        assert not helpers & {name.partition(".")[0] for name in imported_by(path)}, path


def test_heavy_libraries_stay_in_their_room():
    strays = [
        f"{module} imports {other}"
        for module, others in IMPORTS.items()
        for other in others
        if room_of(module) not in ONLY_IMPORTED_BY.get(other.partition(".")[0], {room_of(module)})
    ]
    assert strays == []


def test_the_node_loads_no_training_odometry_or_telemetry():
    program = (
        "import sys, mfgan_ros.cli.node, mfgan_ros.ros.node;"
        "mfgan_ros.StereoEnhancer(backend='cpu').prepare(32, 32); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "openvino" in loaded
    unwanted = ("torch", "numba", "matplotlib", "openvino_telemetry", "mfgan_ros.odometry")
    assert [name for name in loaded if name.startswith(unwanted)] == []

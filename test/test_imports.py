"""Imports point inward, so that a vehicle installs and loads only what it runs."""

import ast
import subprocess
import sys
from pathlib import Path

import mfgan_ros

PACKAGE = Path(mfgan_ros.__file__).parent
# A part may import only those in later layers, and the modules at the package's top.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"ros", "training", "evaluation"},
    {"live", "odometry"},
    {"recordings"},
]
ONLY_IMPORTED_BY = {"rclpy": {"ros"}, "openvino": {"runtimes"}, "numba": {"odometry"}}


def imports():
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((path, part, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((path, part, [*node.module.split("."), a.name]) for a in node.names)


def forbidden_to(part):
    depth = next((n for n, layer in enumerate(LAYERS) if part in layer), len(LAYERS))
    return set().union(*LAYERS[: depth + 1]) - {part}


def test_imports_point_inward():
    outward = [
        f"{path.relative_to(PACKAGE)} imports {module[1]}"
        for path, part, module in imports()
        if module[0] == "mfgan_ros" and forbidden_to(part).intersection(module[1:2])
    ]
    assert outward == []


def test_heavy_libraries_stay_in_their_part():
    strays = [
        f"{path.relative_to(PACKAGE)} imports {module[0]}"
        for path, part, module in imports()
        if part not in ONLY_IMPORTED_BY.get(module[0], {part})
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

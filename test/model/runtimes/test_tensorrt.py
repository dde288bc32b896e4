import gc
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import simulated_gpu
import tensorrt_lean_bindings as lean
import torch
from made_images import difference, night_pair

from benchmarks import float16
from mfgan_ros import StereoEnhancer
from mfgan_ros.cli import bench, main
from mfgan_ros.errors import BackendError, MfganError
from mfgan_ros.model.files import SHIPPED_MODEL, export_path
from mfgan_ros.model.runtimes import choice, cuda, engines, tensorrt
from mfgan_ros.model.runtimes.cpu import CpuRuntime
from mfgan_ros.model.runtimes.self_check import MEAN_TOLERANCE, WORST_TOLERANCE

FLOAT16 = export_path(SHIPPED_MODEL, "float16")
# TensorRT-RTX accepts more than TensorRT 10.3 does. All these are in that version's list.
OPERATORS = """Abs Add AveragePool Cast Clip Concat Conv Div Exp Expand GridSample Identity Less
Log MatMul Max Min Mul Pad Pow Range Reciprocal ReduceMean ReduceMin ReduceSum Relu Reshape Resize
Round Shape Sigmoid Slice Softmax Split Sqrt Squeeze Sub Tanh Tile Transpose Unsqueeze"""
CLIP = [[eye[100:164, 100:196] for eye in night_pair(index)] for index in range(3)]

build_plan = engines.build_plan


@cache
def real_plan():
    return build_plan(FLOAT16, CpuRuntime(FLOAT16).contract.inputs(1280, 960))


def streamed(enhancer):
    """The light falls slowly enough for the tone to lag, then time runs back, which resets it."""
    stamps, lights = (0.0, 0.1, 0.2, 0.0, 0.1), (1.0, 0.8, 0.6, 0.8, 1.0)
    pairs = [(np.array(CLIP[n % 3]) * light).astype(np.uint8) for n, light in enumerate(lights)]
    return np.array([enhancer(*pair, stamp) for pair, stamp in zip(pairs, stamps, strict=True)])


def difference_from_the_cpu(enhancer):
    """Like the node, runs it on another thread than the one that started it."""
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(streamed, enhancer).result()
    return difference(result, streamed(StereoEnhancer(FLOAT16, "cpu")))


def started(backend="tensorrt"):
    enhancer = StereoEnhancer(backend=backend)
    enhancer.prepare(96, 64)
    return enhancer


def test_the_real_builder_builds_the_shipped_model():
    assert len(real_plan()) > FLOAT16.stat().st_size / 2


def test_building_leaves_this_process_and_its_gil_alone(monkeypatch):
    monkeypatch.delattr(engines.import_tensorrt()[0], "Builder")
    assert build_plan(FLOAT16, CpuRuntime(FLOAT16).contract.inputs(32, 32))


def test_a_file_that_the_parser_rejects_is_named(tmp_path):
    (tmp_path / "bad.onnx").write_bytes(b"not a model")
    with pytest.raises(BackendError, match=r"cannot parse .*bad\.onnx"):
        build_plan(tmp_path / "bad.onnx", {})


def test_the_gpu_export_keeps_to_what_tensorrt_10_runs():
    graph = onnx.load(FLOAT16).graph
    assert {node.op_type for node in graph.node} <= set(OPERATORS.split())
    at_the_edges = [n for n in graph.node if {"pair", "enhanced"} & {*n.input, *n.output}]
    assert {node.op_type for node in at_the_edges} <= {"Cast", "Shape"}
    assert not [
        v for v in graph.value_info if v.type.tensor_type.elem_type == onnx.TensorProto.UINT8
    ]


@pytest.mark.parametrize("backend", ["tensorrt", "torch"])
def test_a_real_gpu_agrees_with_the_cpu(backend, monkeypatch, tmp_path):
    try:
        choice.require_nvidia_driver()
        cuda.Gpu()
    except BackendError as error:
        pytest.skip(f"needs a GPU: {error}")
    if backend == "torch" and not torch.cuda.is_available():
        pytest.skip("this torch sees no GPU")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for _ in "built", "cached":
        errors = difference_from_the_cpu(started(backend))
        assert errors.mean((1, 2, 3)).max() < MEAN_TOLERANCE
        assert errors.max() < WORST_TOLERANCE


def test_too_old_a_tensorrt_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", SimpleNamespace(__version__="8.6.2"))
    monkeypatch.setattr(engines, "PACKAGES", ("tensorrt",))
    with pytest.raises(BackendError, match=r"TensorRT is 8\.6\.2; install 10\.3 or later"):
        engines.import_tensorrt.__wrapped__()


@pytest.fixture
def gpu(no_gpu, monkeypatch, tmp_path):
    driver = simulated_gpu.Driver()
    driver.engine, driver.builds = simulated_gpu.Engine(driver), []
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(choice, "require_nvidia_driver", lambda: None)
    # A class of its own, because memory may be freed after the patches are undone.
    simulated = type("SimulatedGpu", (cuda.Gpu,), {"call": staticmethod(driver.call)})
    for module in tensorrt, cuda:
        monkeypatch.setattr(module, "Gpu", simulated)
    monkeypatch.setattr(engines.import_tensorrt()[0], "Runtime", lambda log: driver.engine)
    monkeypatch.setattr(engines, "build_plan", lambda *_: driver.builds.append(1) or real_plan())
    return driver


def test_the_graph_carries_the_state_from_pair_to_pair_on_any_thread(gpu):
    assert difference_from_the_cpu(started()).max() <= 1


@pytest.mark.parametrize(("error", "words"), [(0, "agrees with"), (3, "DIFFERS from")])
def test_bench_reports_an_engine_that_drifts(gpu, monkeypatch, capsys, error, words):
    monkeypatch.setattr(
        bench, "_print_machine", partial(drift_after, bench._print_machine, gpu, error)
    )
    assert main(["bench", "--backend", "tensorrt", "--size", "96x64"]) == bool(error)
    printed = capsys.readouterr().out
    assert f"Over 200 moving pairs it {words} the CPU" in printed
    assert "driver for CUDA" in printed


def drift_after(step, gpu, error, enhancer):
    gpu.engine.error_levels = error  # once the check at the start has passed
    step(enhancer)


def test_half_precision_stays_within_the_self_checks_bounds():
    means, worsts = float16.drift(100).T
    assert 0 < means.max() < MEAN_TOLERANCE / 10
    assert worsts.max() < WORST_TOLERANCE / 4


def test_waiting_for_the_gpu_leaves_the_core_free(gpu):
    streamed(started())
    assert gpu.spins == 0


def test_a_tensorrt_for_a_newer_driver_is_refused_before_it_can_crash(gpu, monkeypatch):
    gpu.version = 12080
    monkeypatch.setattr(engines, "import_tensorrt", lambda: (lean, None))
    with pytest.raises(BackendError, match="for CUDA 13 but the driver is for CUDA 12"):
        started()


def test_auto_survives_a_tensorrt_that_cannot_start_cuda(gpu, monkeypatch):
    def fail(log):
        raise TypeError("pybind11::init(): factory function returned nullptr")  # as in TensorRT 10

    monkeypatch.setattr(engines.import_tensorrt()[0], "Runtime", fail)
    assert "nullptr" in started("auto").passed_over["tensorrt"]


def test_auto_survives_a_builder_that_crashes(gpu, monkeypatch, tmp_path):
    (tmp_path / "tensorrt.py").write_text("import os; os.abort()")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    monkeypatch.setattr(engines, "build_plan", build_plan)
    assert "builder ended with status -6" in started("auto").passed_over["tensorrt"]


def test_a_full_gpu_is_named_and_keeps_its_cached_engine(gpu):
    started()
    gpu.free_bytes = 1000
    with pytest.raises(BackendError, match="out of memory, with 0 MB free"):
        started()
    gpu.free_bytes = 2**33
    started()
    assert len(gpu.builds) == 1


def test_a_model_copied_for_the_cpu_alone_runs_beside_a_gpu(gpu, tmp_path):
    for file in SHIPPED_MODEL, export_path(SHIPPED_MODEL, "int8"):
        shutil.copy(file, tmp_path)
    assert StereoEnhancer(tmp_path / SHIPPED_MODEL.name).backend == "cpu"
    with pytest.raises(MfganError, match=r"^\S+ has no ONNX file beside it"):
        StereoEnhancer(tmp_path / SHIPPED_MODEL.name, "tensorrt")


def test_memory_is_freed_with_the_stream(gpu):
    enhancer = started()
    assert gpu.memory
    del enhancer
    gc.collect()
    assert not gpu.memory


def test_an_engine_is_built_once_for_each_gpu(gpu):
    started(), started()
    assert len(gpu.builds) == 1
    gpu.name = b"Another\0"
    started()
    assert len(gpu.builds) == 2


def test_a_truncated_cache_is_rebuilt_with_one_line(gpu, tmp_path, caplog):
    started()
    (path,) = tmp_path.rglob("*.engine")
    path.write_bytes(path.read_bytes()[:-9])
    caplog.clear()
    with caplog.at_level("INFO", "mfgan_ros"):
        started(), started()
    assert len(gpu.builds) == 2
    assert caplog.text.count("the cached one is unusable") == 1


def test_a_home_that_cannot_be_written_still_runs(gpu, tmp_path, caplog):
    (tmp_path / "mfgan_ros").touch()  # a file in the folder's place stops even root
    assert started().backend == "tensorrt"
    assert "not cached" in caplog.text


def test_a_wrong_engine_is_refused_and_never_cached(gpu, tmp_path):
    gpu.engine.error_levels = 3
    with pytest.raises(BackendError, match="engine is wrong"):
        started()
    enhancer = started("auto")
    assert enhancer.backend != "tensorrt"
    assert "engine is wrong" in enhancer.passed_over["tensorrt"]
    assert not list(tmp_path.rglob("*.engine"))


def test_an_engine_that_loses_its_state_is_refused(gpu):
    gpu.engine.forgets = True
    with pytest.raises(BackendError, match=r"engine is wrong: on pair [2-5]"):
        started()

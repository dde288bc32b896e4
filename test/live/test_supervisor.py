import itertools
import os
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
from fake_messages import dark, wait_until

from benchmarks.machine import busy_cpu
from mfgan_ros.enhancer import EnhancerSettings
from mfgan_ros.errors import BackendError, MfganError
from mfgan_ros.live import runtime_thread, supervisor
from mfgan_ros.live.supervisor import State, Supervisor

IMAGE = dark()
GREY = {"tensorrt": 120, "torch": 110, "cpu": 100}


class Rig:
    """A supervisor over runtimes that do as they are told, with a clock for its rests."""

    def __init__(self, backend, monkeypatch, timeout_s=120.0):
        self.faults, self.building, self.started, self.resets = {}, threading.Event(), [], 0
        self.skipped_s, self._stamps = 0.0, itertools.count(0.1, 0.1)
        self.on_free = lambda: None
        clock = SimpleNamespace(
            monotonic=lambda: time.monotonic() + self.skipped_s, process_time=time.process_time
        )
        monkeypatch.setattr(supervisor, "time", clock)
        monkeypatch.setattr(runtime_thread, "time", clock)
        self.supervisor = Supervisor(EnhancerSettings(backend=backend), timeout_s, self._start)

    def _start(rig, backend, **_):
        class Runtime:
            model_path = "model"

            def prepare(self, *size):
                if backend == "auto":
                    self.backend = "torch"  # as when no engine can be built
                if backend == "tensorrt":
                    rig.building.wait()

            def __del__(self):
                rig.on_free()

            def reset(self):
                rig.resets += 1

            def __call__(self, left, right, stamp):
                rig.faults.get(self.backend, lambda: None)()
                grey = np.full_like(left, GREY[self.backend])
                return grey, None if right is None else grey

        Runtime.backend = "tensorrt" if backend == "auto" else backend
        rig.started.append(backend)
        return Runtime()

    def step(self, image=IMAGE):
        self.brightness = self.supervisor(image, image, next(self._stamps))[0].mean()
        return self.supervisor.serving

    def step_until(self, release):
        """A step that is late, without waiting for the timeout."""
        self.faults[self.supervisor.chosen] = release.wait
        with pytest.MonkeyPatch.context() as impatient:
            impatient.setattr(supervisor, "wait_for", lambda *_, **__: False)
            return self.step()

    @property
    def state(self):
        return self.supervisor.runtimes[0].state

    def run_until(self, serving):
        wait_until(lambda: self.step() == serving)

    def recover(self, serving):
        self.faults.clear()
        self.skipped_s += supervisor.MAX_REST_S
        self.run_until(serving)


def raises(error):
    def fault():
        raise error

    return fault


@pytest.mark.parametrize("error", [BackendError("not finite"), RuntimeError("device lost")])
def test_failing_pair_is_filtered_at_the_same_brightness(monkeypatch, error):
    rig = Rig("cpu", monkeypatch)
    assert rig.step() == "cpu"
    rig.faults["cpu"] = raises(error)
    assert rig.step() == "filter"
    assert rig.brightness == pytest.approx(GREY["cpu"], abs=3)
    assert rig.supervisor.failures == [f"the cpu runtime failed: {error}"]
    rig.recover("cpu")
    assert (rig.supervisor.failures, rig.started) == ([], ["cpu", "cpu"])


def test_failure_is_named_however_long_the_runtime_takes_to_free(monkeypatch):
    rig, freed = Rig("cpu", monkeypatch), threading.Event()
    rig.on_free = freed.wait
    rig.run_until("cpu")
    rig.faults["cpu"] = raises(BackendError("not finite"))
    assert rig.step() == "filter"
    freed.set()
    assert rig.supervisor.failures == ["the cpu runtime failed: not finite"]


def test_one_camera_is_filtered_too(monkeypatch):
    rig = Rig("cpu", monkeypatch)
    rig.faults["cpu"] = raises(BackendError("not finite"))
    left, right = rig.supervisor(IMAGE, None, 0.1)
    assert (left.mean() > 2 * IMAGE.mean(), right) == (True, None)


def test_runtime_goes_through_its_states_in_order(monkeypatch):
    rig, release, states = Rig("tensorrt", monkeypatch), threading.Event(), []

    def reach(state):
        wait_until(lambda: rig.step() and not states.append(rig.state) and rig.state is state)

    reach(State.PREPARING)
    rig.building.set()
    reach(State.SERVING)
    rig.step_until(release)
    reach(State.LATE)
    release.set()
    reach(State.SERVING)
    rig.faults["tensorrt"] = raises(BackendError("device lost"))
    reach(State.RESTING)
    rig.faults.clear()
    rig.skipped_s += supervisor.FIRST_REST_S
    reach(State.SERVING)
    names = " ".join(state.name for state, _ in itertools.groupby(states))
    assert names == "PREPARING SERVING LATE SERVING RESTING PROBATION SERVING"


def test_size_that_was_prepared_is_served_from_its_first_pair(monkeypatch):
    rig = Rig("tensorrt", monkeypatch)
    assert not any(rig.supervisor.prepare((64, 48, 2)) for _ in range(3))
    rig.building.set()
    wait_until(lambda: rig.supervisor.prepare((64, 48, 2)))
    assert rig.step() == "tensorrt"


def test_bad_pair_is_not_held_against_the_runtime(monkeypatch):
    rig = Rig("cpu", monkeypatch)
    rig.faults["cpu"] = raises(MfganError("bad pair"))
    with pytest.raises(MfganError, match="bad pair"):
        rig.step()
    rig.faults.clear()
    assert (rig.step(), rig.started) == ("cpu", ["cpu"])


@pytest.mark.parametrize("timeout_s", [0.0, 0.2])
def test_hung_runtime_is_covered_and_replaced(monkeypatch, timeout_s):
    rig, never = Rig("cpu", monkeypatch, timeout_s), threading.Event()
    rig.run_until("cpu")
    rig.faults["cpu"] = never.wait
    assert rig.step() == "filter"
    assert "stalled" in rig.supervisor.failures[0]
    rig.skipped_s += supervisor.HUNG_AFTER_S + 1
    wait_until(lambda: rig.step() and "hangs" in rig.supervisor.failures[0])
    rig.recover("cpu")
    assert rig.started == ["cpu", "cpu"]
    never.set()


def test_one_late_step_is_forgiven_and_a_second_is_not(monkeypatch):
    rig = Rig("cpu", monkeypatch)
    rig.run_until("cpu")
    for resets in (0, 1):
        release = threading.Event()
        assert rig.step_until(release) == "filter"
        filtered = rig.supervisor.filtered
        release.set()
        rig.skipped_s += supervisor.FIRST_REST_S
        rig.run_until("cpu")
        assert rig.resets == resets
    assert rig.supervisor.filtered - filtered >= supervisor.PROBATION_PAIRS


def test_images_flow_while_the_engine_builds_and_after_it_fails(monkeypatch):
    rig = Rig("tensorrt", monkeypatch)
    rig.run_until("cpu")
    assert not rig.supervisor.failures
    rig.building.set()
    rig.run_until("tensorrt")
    rig.faults["tensorrt"] = raises(BackendError("device lost"))
    assert (rig.step(), rig.brightness) == ("cpu", GREY["cpu"])
    rig.recover("tensorrt")


def test_cpu_that_cannot_keep_up_gives_way_to_the_filter(monkeypatch):
    rig = Rig("tensorrt", monkeypatch)
    rig.run_until("cpu")
    rig.faults["cpu"] = lambda: setattr(rig, "skipped_s", rig.skipped_s + 0.3)
    rig.run_until("filter")
    assert "too slow" in rig.supervisor.failures[0]
    rig.building.set()


def test_runtime_that_fails_now_and_then_does_not_flap(monkeypatch):
    rig, calls = Rig("cpu", monkeypatch), itertools.count(1)
    rig.faults["cpu"] = lambda: next(calls) % 5 or raises(BackendError("again"))()
    history = []

    def step():
        rig.skipped_s += 10
        history.append(rig.step())
        return len(rig.started) > 6

    wait_until(step)
    assert [name for name, _ in itertools.groupby(history)] == ["cpu", "filter"]


def test_reset_reaches_the_runtime_before_its_next_pair(monkeypatch):
    rig = Rig("cpu", monkeypatch)
    rig.step()
    rig.supervisor.reset()
    rig.step()
    rig.step()
    assert rig.resets == 1


def test_auto_retries_the_backend_that_failed(monkeypatch):
    rig = Rig("auto", monkeypatch)
    rig.run_until("torch")
    rig.faults["torch"] = raises(BackendError("device lost"))
    assert rig.step() != "torch"
    rig.recover("torch")
    assert [name for name in rig.started if name != "cpu"] == ["auto", "torch"]


def test_engine_serves_two_sizes_in_turn(monkeypatch):
    rig, sizes = Rig("tensorrt", monkeypatch), [IMAGE, dark(32, 24)]
    rig.building.set()
    rig.faults["tensorrt"] = lambda: time.sleep(0.005)
    for image in sizes:
        wait_until(lambda image=image: rig.step(image) == "tensorrt")
    assert {rig.step(image) for image in sizes * 3} == {"tensorrt"}


def computes(cpu_s):
    def step():
        until = time.thread_time() + cpu_s
        while time.thread_time() < until:
            np.sort(np.arange(50_000), kind="heap")  # without the GIL, as a runtime does

    return step


def test_busy_machine_is_no_stall_at_the_default_timeout(monkeypatch):
    rig = Rig("cpu", monkeypatch, timeout_s=0.0)
    for _ in range(5):
        rig.step()
    core = {min(os.sched_getaffinity(0))}  # the other tests keep the rest
    rig.faults["cpu"] = lambda: os.sched_setaffinity(0, core) or computes(0.04)()
    with busy_cpu(core):
        assert [rig.step() for _ in range(3)] == ["cpu"] * 3
    assert not rig.supervisor.failures


def test_runtime_that_spins_for_ever_is_covered(monkeypatch):
    rig, released = Rig("cpu", monkeypatch, timeout_s=0.0), threading.Event()
    monkeypatch.setattr(runtime_thread, "MAX_STARVED_S", 0.5)  # for a loaded machine
    rig.run_until("cpu")
    rig.faults["cpu"] = lambda: wait_until(released.is_set, computes(0.01))
    assert rig.step() == "filter"
    released.set()

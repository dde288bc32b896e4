import numpy as np
import pytest
from made_images import day_pair

from mfgan_ros.image.blocks import pack
from mfgan_ros.model.contract import Cues
from mfgan_ros.model.files import SHIPPED_MODEL
from mfgan_ros.model.runtimes import cpu
from mfgan_ros.model.runtimes.daylight import IdleByDay


@pytest.fixture
def stream(monkeypatch):
    """One that computes every step, and counts them."""
    monkeypatch.setattr(cpu, "IdleByDay", lambda stream: stream)
    stream = cpu.CpuRuntime(SHIPPED_MODEL, threads=1).open(320, 192)
    stream.steps, step = [], stream.step
    stream.step = lambda cues: stream.steps.append(cues) or step(cues)
    return stream


def outputs(stream, lights):
    stream.reset()
    for light in lights:
        for eye, blocks in zip(day_pair(), stream.pair, strict=True):
            pack((eye * light).astype(np.uint8), blocks)
        yield stream.step(Cues(0.1))[0].copy()


def test_by_day_one_step_in_eight_is_computed(stream):
    assert all(np.array_equal(each, stream.pair) for each in outputs(IdleByDay(stream), [1] * 32))
    assert len(stream.steps) == 4


def test_by_night_every_step_is_computed(stream):
    list(outputs(IdleByDay(stream), [0.08] * 9))
    assert len(stream.steps) == 9


def test_a_tunnel_is_enhanced_from_its_first_pair(stream):
    lights = [1] * 3 + [0.08] * 2
    idle, busy = (list(outputs(each, lights)) for each in (IdleByDay(stream), stream))
    assert busy[3].mean() > 3 * stream.pair.mean()
    assert np.array_equal(idle[:3], busy[:3])
    assert idle[3].mean() == pytest.approx(busy[3].mean(), rel=0.05)  # their pasts differ


def test_dusk_has_no_larger_step_than_without_idling(stream):
    def largest_step(stream):
        levels = [each.mean() for each in outputs(stream, np.geomspace(0.6, 0.08, 150))]
        return np.diff(levels).max()

    assert largest_step(IdleByDay(stream)) < largest_step(stream) + 1

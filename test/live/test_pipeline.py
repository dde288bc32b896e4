import threading

import numpy as np
import pytest
from fake_messages import dark, raw, wait_until

from mfgan_ros.live.backlog import MAX_PAIRS
from mfgan_ros.live.pipeline import Pipeline
from mfgan_ros.live.settings import LiveSettings


@pytest.mark.parametrize(
    ("published_before", "cause"), [(0, "start_up"), (2, "start_up"), (MAX_PAIRS + 1, "overload")]
)
def test_drops_from_the_first_backlog_are_not_called_overload(published_before, cause):
    steps, entered = threading.Semaphore(published_before), []

    def enhance(left, right, stamp):
        entered.append(stamp)
        steps.acquire()
        return left, right

    pipeline = Pipeline(enhance, LiveSettings(), ["l", "r"], lambda *_: None)
    for second in range(1, 3 * MAX_PAIRS):
        image = raw(dark(), "mono8", second * 10**9)
        pipeline.add(0, image)
        pipeline.add(1, image)
        wait_until(lambda: len(entered) >= min(second, published_before + 1))  # noqa: B023
    tally = pipeline.tally()
    steps.release(3 * MAX_PAIRS)
    pipeline.close()
    assert set(+tally.dropped) == {cause}
    assert sum(tally.received) == tally.published + tally.pending + tally.dropped[cause]


def run(rig, *images):
    """Through a pipeline with one topic, whose enhancer doubles each eye."""
    published = []

    def enhance(left, right, stamp):
        return 2 * left, None if right is None else 2 * right

    pipeline = Pipeline(enhance, LiveSettings(rig=rig), ["camera"], published.append)
    for image in images:
        pipeline.add(0, raw(image, "mono8"))
    wait_until(lambda: not pipeline.tally().pending)
    pipeline.close()
    return published, pipeline.tally()


def test_one_camera_needs_no_partner_and_no_stamps():
    published, tally = run("mono", dark(), dark(seed=1))
    assert np.array_equal([each.after for each in published], [[2 * dark()], [2 * dark(seed=1)]])
    assert (tally.received, tally.published) == ((2,), 2)


def test_frame_without_equal_halves_is_named_and_the_next_goes_through():
    (pair,), tally = run("side_by_side", dark(63), dark())
    assert np.array_equal(np.hstack(pair.after), 2 * dark())
    assert "63x48 frame has no equal halves" in tally.last_error
    assert (tally.published, tally.dropped["bad_frame"]) == (1, 1)

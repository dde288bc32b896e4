import threading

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

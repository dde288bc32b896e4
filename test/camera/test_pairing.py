import random
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mfgan_ros.camera.pairing import LEFT, RIGHT, Pairer
from mfgan_ros.image.stamps import continues

MS = 1_000_000


def pair_all(arrivals, pairer):
    """The pairs from (eye, stamp, payload), before any flush."""
    return [pair for arrival in arrivals for pair in pairer.add(*arrival)]


def run(arrivals, period_ns=100 * MS):
    """'L1 R1' to the frame numbers of the pairs."""
    pairer = Pairer()
    words = arrivals.split()
    arrivals = [("LR".index(w[0]), int(w[1:]) * period_ns, int(w[1:])) for w in words]
    return pair_all(arrivals, pairer), pairer


def test_looping_bag_keeps_pairing():
    pairs, _ = run("L10 R10 L11 R11 L12 L0 R12 R0 L1 R1 L0 R0")
    assert pairs == [(n, n) for n in (10, 11, 12, 0, 1, 0)]


def test_overtaken_pair_is_dropped():
    pairs, pairer = run("L1 L2 R2 R1 L3 R3")
    assert pairs == [(2, 2), (3, 3)]
    assert pairer.dropped == {"unpaired": 2}


def test_straggling_pair_does_not_run_time_backward():
    pairs, pairer = run("L0 R0 L2 R2 L1 R1 L3 R3")
    assert pairs == [(0, 0), (2, 2), (3, 3)]
    assert pairer.dropped == {"out_of_order": 2}


@pytest.mark.parametrize("period_ms", [100, 10, 5])
def test_lost_frame_shifts_nothing(period_ms):
    assert run("L0 R1 L1 L2 R3 L3", period_ms * MS)[0] == [(1, 1), (3, 3)]


def test_equal_stamps_stop_the_pairing():
    pairs, pairer = run("L7 L7 R7 L7 R7 L7 R7")
    assert not pairs
    assert pairer.dropped == {"repeated_stamp": 7}


def test_one_eye_alone_takes_bounded_memory():
    _, pairer = run(" ".join(f"L{n}" for n in range(1000)))
    assert (pairer.waiting, pairer.dropped["unpaired"]) == (16, 984)


def stream(seed, period_ns, skew_ns, loss, disorder):
    """(eye, stamp, frame) in order of arrival; each eye lags by its own random amount."""
    rng, arrivals = random.Random(seed), []
    for frame in range(60):
        instant = 10**18 + int((frame + rng.uniform(-0.1, 0.1)) * period_ns)
        for eye in (LEFT, RIGHT):
            if rng.random() >= loss:
                stamp = instant + eye * rng.randint(-skew_ns, skew_ns)
                arrivals.append((frame + rng.uniform(0, disorder), eye, stamp, frame))
    return [arrival[1:] for arrival in sorted(arrivals)]


@given(
    seed=st.integers(),
    period_ms=st.integers(10, 1000),
    skew_us=st.integers(0, 2000),
    loss=st.floats(0, 0.6),
    disorder=st.floats(0, 6),
)
def test_pairs_are_true_and_every_image_is_accounted_for(seed, period_ms, skew_us, loss, disorder):
    arrivals = stream(seed, period_ms * MS, skew_us * 1000, loss, disorder)
    dropped = []
    pairer = Pairer(on_drop=dropped.append)
    pairs = pair_all([(eye, stamp, (eye, frame)) for eye, stamp, frame in arrivals], pairer)
    pairs += pairer.flush()
    assert all(left == (LEFT, right[1]) and right[0] == RIGHT for left, right in pairs)
    paired = [image for pair in pairs for image in pair]
    assert sorted(paired + dropped) == sorted((eye, frame) for eye, _, frame in arrivals)
    assert len(dropped) == pairer.dropped.total()
    frames = [left[1] for left, _ in pairs]
    stamps = {frame: stamp for eye, stamp, frame in arrivals if eye == LEFT}
    # Time runs backward only before the whole run, across a gap, or after a dropped straggler.
    unexplained = [
        frame
        for index, (last, frame) in enumerate(pairwise(frames), 1)
        if min(frames[:index]) < frame < last and continues(stamps[frame] / 1e9, stamps[last] / 1e9)
    ]
    assert len(unexplained) <= pairer.dropped["out_of_order"] / 2
    if disorder < 1:
        assert frames == [n for n in range(60) if {(0, n), (1, n)} <= {*paired, *dropped}]


def both_eyes(stamps, skew_ns=0):
    return [
        (eye, stamp + eye * skew_ns, frame)
        for frame, stamp in enumerate(stamps)
        for eye in (LEFT, RIGHT)
    ]


@pytest.mark.parametrize(
    "tenths",
    [
        [1, 2, 3, 864_000, 4, 5, 6],
        [1, 2, 3, 600, 601, 602, 100, 101, 102],
        [10_000, 20_000, 30_000, 40_000, 100, 101],
    ],
    ids=["a day ahead", "seek and return", "far apart"],
)
def test_distant_jumps_cost_nothing(tenths):
    pairs = pair_all(both_eyes([tenth * 100 * MS for tenth in tenths]), Pairer())
    assert pairs == [(frame, frame) for frame in range(len(tenths))]


JUMPS_MS = st.integers(-700, 700) | st.integers(-(10**8), 10**8) | st.just("loop")


@given(
    period_ms=st.sampled_from([10, 33, 100, 200]),
    skew_in_periods=st.sampled_from([0, 0.02, -0.2]),
    runs=st.lists(st.tuples(JUMPS_MS, st.integers(1, 12)), min_size=1, max_size=6),
)
def test_a_jump_costs_at_most_the_pair_that_jumped(period_ms, skew_in_periods, runs):
    stamps, jumped = [10**18 + frame * period_ms * MS for frame in range(8)], set()
    for jump_ms, length in runs:
        start = stamps[0] if jump_ms == "loop" else stamps[-1] + jump_ms * MS
        if skew_in_periods and 0 < start - stamps[-1] < period_ms * MS:
            continue  # no jump but a higher frame rate, for which the skew may be too large
        jumped.add(len(stamps))
        stamps += [start + frame * period_ms * MS for frame in range(length)]
    pairer = Pairer()
    pairs = pair_all(both_eyes(stamps, int(skew_in_periods * period_ms * MS)), pairer)
    pairs += pairer.flush()
    frames = [left for left, _ in pairs]
    assert pairs == [(frame, frame) for frame in sorted(frames)]
    assert set(range(len(stamps))) - set(frames) <= jumped


@given(
    seed=st.integers(),
    rig=st.sampled_from([(100, 4, 0), (100, 20, 5), (100, -30, 2), (50, 0, 5), (33, 12, 0)]),
    loss=st.sampled_from([0, 0.1]),
    lag=st.floats(-3, 3),
)
def test_skew_and_jitter_lose_no_pair(seed, rig, loss, lag):
    (period_ms, skew_ms, jitter_ms), rng = rig, random.Random(seed)
    arrivals = [
        (eye, stamp + rng.randint(-jitter_ms * MS, jitter_ms * MS), frame)
        for eye, stamp, frame in both_eyes(
            range(0, 40 * period_ms * MS, period_ms * MS), skew_ms * MS
        )
        if rng.random() >= loss
    ]
    arrivals.sort(key=lambda arrival: arrival[2] + arrival[0] * lag)
    whole = [n for n in range(40) if sum(frame == n for *_, frame in arrivals) == 2]
    pairer = Pairer()
    assert pair_all(arrivals, pairer) == [(frame, frame) for frame in whole]
    assert abs(pairer.skew_ns - abs(skew_ms) * MS) <= 2 * jitter_ms * MS


def test_camera_that_restarts_faster_is_not_taken_for_a_skewed_one():
    pairer = Pairer()
    pair_all(both_eyes(range(0, 2000 * MS, 100 * MS)), pairer)
    fast = both_eyes(range(9000 * MS, 9030 * MS, 10 * MS))
    del fast[1:3]  # the first right image and the second left one
    assert pair_all(fast, pairer) == [(2, 2)]


@given(seed=st.integers(), skew_us=st.sampled_from([0, 2000]), loss=st.floats(0, 0.3))
def test_pairing_agrees_with_message_filters(seed, skew_us, loss):
    filters = pytest.importorskip("message_filters")
    from mfgan_ros.ros.messages import header_at

    class Stamped:
        def __init__(self, stamp):
            self.header = header_at(stamp, "")

    eyes, theirs, ours, pairer = [filters.SimpleFilter() for _ in "lr"], [], [], Pairer()
    if skew_us:
        synchroniser = filters.ApproximateTimeSynchronizer(eyes, 16, 0.005)
    else:
        synchroniser = filters.TimeSynchronizer(eyes, 16)
    synchroniser.registerCallback(lambda *pair: theirs.append(pair))
    for eye, stamp, _ in stream(seed, 50 * MS, skew_us * 1000, loss, disorder=0.9):
        message = Stamped(stamp)
        eyes[eye].signalMessage(message)
        ours += pairer.add(eye, stamp, message)
    assert theirs
    assert ours == theirs

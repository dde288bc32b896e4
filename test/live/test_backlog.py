from mfgan_ros.live.backlog import MAX_PAIRS, Backlog


def latencies(period_s, step_s):
    """Plays a worker on a simulated clock; `step_s` gives each step's time by its number."""
    backlog, free_at, result, dropped = Backlog(), 0.0, [], 0
    for arrival in (n * period_s for n in range(1000)):
        while backlog.items and free_at <= arrival:
            arrived, duration = backlog.items.popleft(), step_s(len(result))
            free_at = max(free_at, arrived) + duration
            backlog.record_step(duration)
            result.append(free_at - arrived)
        dropped += backlog.push(arrival, arrival)
    assert len(result) + dropped + len(backlog.items) == 1000
    return result, dropped


def test_overload_drops_the_oldest_and_adds_no_latency():
    for overload in (1.1, 3, 10):
        result, _ = latencies(0.03 / overload, lambda _: 0.03)
        assert max(result[2 * MAX_PAIRS :]) <= 2 * 0.03


def test_hiccup_of_a_fast_enhancer_loses_nothing():
    assert latencies(0.06, lambda n: 0.25 if n % 100 == 0 else 0.01)[1] == 0


def test_second_in_which_the_cpu_is_taken_loses_nothing():
    assert latencies(0.1, lambda n: 0.25 if n % 20 >= 16 else 0.03)[1] == 0

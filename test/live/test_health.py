from types import SimpleNamespace

from mfgan_ros.live.health import WINDOW_S, Health, Input
from mfgan_ros.live.pipeline import Tally

SERVING = SimpleNamespace(chosen="cpu", serving="cpu", failures=[], model_path="", filtered=0)


def report(tally, *inputs):
    return Health(SERVING, 0.0).report(WINDOW_S, tally, inputs, [], list, enabled=True)


def test_lone_left_camera_is_told_about_the_other_rigs():
    inputs = Input("left", has_publisher=True, lost=0), Input("right", has_publisher=False, lost=0)
    (problem,) = report(Tally(received=(30, 0)), *inputs).problems
    assert problem.text.startswith("no images on right")
    assert problem.text.endswith("set rig to mono or side_by_side")


def test_rates_of_one_topic_count_its_frames():
    done = report(Tally((30,), published=15, latencies_s=[0.01]), Input("left", True, 0))
    assert (done.figures["rate_in_hz"], done.figures["rate_out_hz"]) == ("10.0", "5.0")
    assert done.problems == []


def test_player_that_waits_for_the_model_is_no_silent_camera():
    camera = Input("left", has_publisher=True, lost=0)
    assert report(Tally(received=(0,)), camera).problems
    assert not report(Tally(received=(0,), requests_to_prepare=1), camera).problems

import numpy as np
import pytest

from mfgan_ros.evaluation import plots
from mfgan_ros.geometry.trajectory import Trajectory, rigid
from mfgan_ros.recordings.poses.formats import OPTICAL_TO_FORWARD

WORLDS = {
    "camera": np.eye(4),
    "z down": OPTICAL_TO_FORWARD,
    "z up": np.diag([1, -1, -1, 1]) @ OPTICAL_TO_FORWARD,
}


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize("right_m", [4, 30])
def test_a_right_turn_is_drawn_as_one_and_within_the_frame(world, right_m):
    corner = np.array([[0, 0, 0], [0, 0, 10], [right_m, 0, 10]])
    figure = plots.paths(Trajectory(WORLDS[world] @ rigid(np.eye(3), corner)), {})
    figure.draw_without_rendering()
    (axes,) = figure.axes
    on_screen = axes.transData.transform(axes.lines[0].get_xydata())
    assert np.linalg.det(np.diff(on_screen, axis=0)) < 0
    assert all(axes.bbox.contains(*point) for point in on_screen)

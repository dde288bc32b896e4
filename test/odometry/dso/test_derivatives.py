import numpy as np
import pytest

from mfgan_ros.odometry.dso import window
from mfgan_ros.odometry.dso.photometric import RESIDUAL, Points, Residuals, Target, patch_weights
from mfgan_ros.odometry.dso.views import Pinhole, view_of
from mfgan_ros.odometry.dso.window import UNKNOWNS, Keyframe, Rig, Window

CAMERA = Pinhole(150.0, 140.0, 98.0, 83.0)
RIG = Rig(CAMERA, 0.3, 2.5)
STEP_SCALE = np.array([0.1, 0.1, 0.1, 0.04, 0.04, 0.04, 0.2, 10])


def image(phase):
    """So smooth that differences of neighbouring pixels are its true gradient."""
    y, x = np.indices((160, 200))
    return (120 + 50 * np.sin(x / 50 + phase) + 40 * np.cos((y + x / 3) / 45)).astype(np.float32)


def some_points(rng):
    return Points.cut_from(image(0), rng.uniform(60, 110, (12, 2)), rng.uniform(0.1, 0.6, 12))


def errors(points, targets):
    """Without their weights, which Gauss-Newton holds fixed."""
    rows = Residuals.of(points, CAMERA, targets).rows.astype(float)
    return rows[..., RESIDUAL] / -rows[..., 7]


def differences(function, count, size=1e-2):
    steps = size * np.eye(count)
    return np.stack([(function(step) - function(-step)) / (2 * size) for step in steps], axis=-1)


def nearer(points, change):
    return Points(points.pixels, points.inverse_depth + change, points.greys, points.weights)


@pytest.mark.parametrize("seed", range(3))
def test_jacobians_of_pose_brightness_and_depth_match_finite_differences(seed):
    rng = np.random.default_rng(seed)
    points, view = some_points(rng), view_of(rng.normal(size=8) * STEP_SCALE)

    def moved(step):
        target = Target(image(0.3), view_of(step[:8]) @ view, 2.5)
        return errors(nearer(points, step[8]), [target])[0]

    rows = Residuals.of(points, CAMERA, [Target(image(0.3), view, 2.5)]).rows[0]
    analytic, numeric = rows[..., :RESIDUAL] / -rows[..., 7:8], differences(moved, RESIDUAL)
    largest = abs(numeric).max(axis=(0, 1))
    # The slope of a bilinear surface jumps at each pixel, here by up to a fiftieth.
    np.testing.assert_allclose(analytic / largest, numeric / largest, atol=0.025)


def test_the_windows_equations_are_the_schur_complement_of_finite_differences():
    rng = np.random.default_rng(0)
    points, right_view = some_points(rng), view_of(np.r_[-0.3, 0, 0, 0, 0, 0, 0.1, 4])
    views = [view_of(rng.normal(size=8) * STEP_SCALE) for _ in range(3)]
    frames = [Keyframe(image(n / 9), image(1), v, right_view, points) for n, v in enumerate(views)]
    host, size = 1, 3 * UNKNOWNS

    def targets(step):
        own = step[:size].reshape(3, UNKNOWNS)
        moved = [view_of(each[:8]) @ view for each, view in zip(own, views, strict=True)]
        relative = np.array(moved) @ np.linalg.inv(moved[host])
        result = [Target(frame.left, view) for frame, view in zip(frames, relative, strict=True)]
        right = view_of(np.r_[np.zeros(6), own[host, 8:]]) @ right_view
        result[host] = Target(frames[host].right, right, RIG.shift_px)
        return result

    def all_errors(step):
        return errors(nearer(points, step[size:]), targets(step)).ravel()

    at_rest = Residuals.of(points, CAMERA, targets(np.zeros(size)))
    patches = patch_weights(at_rest.energies, 500.0)
    patches[host] *= window.STEREO_WEIGHT
    weights = (np.sqrt(patches)[..., None] * -at_rest.rows[..., 7]).reshape(-1, 1)
    count = size + len(points)
    rows = weights * np.c_[differences(all_errors, count), all_errors(np.zeros(count))]
    depths, others = rows[:, size:-1], np.delete(rows, np.s_[size:-1], axis=1)
    damped = depths.T @ depths + RIG.disparity_px_m**2 * np.eye(len(points))
    expected = others.T @ others - others.T @ depths @ np.linalg.solve(damped, depths.T @ others)

    system = Window(RIG, frames, _typical_energy=500.0).equations(frames[host], points).system
    scale = np.sqrt(expected.diagonal()) + 1e-6
    scales = np.outer(scale, scale)[:-1]
    np.testing.assert_allclose(system / scales, expected[:-1] / scales, atol=0.01)


def test_marginalising_a_keyframe_keeps_the_best_step_of_the_others():
    rng = np.random.default_rng(0)
    rows = 100 * rng.normal(size=(200, 3 * UNKNOWNS + 1))
    system = (rows.T @ rows)[:-1]
    frames = [Keyframe(None, None, np.eye(6), np.eye(6), None) for _ in range(3)]
    sliding = Window(RIG, frames, _prior=system)
    sliding._marginalise_oldest()
    whole, rest = (np.linalg.solve(each[:, :-1], each[:, -1]) for each in (system, sliding._prior))
    np.testing.assert_allclose(rest, whole[UNKNOWNS:], atol=1e-5)

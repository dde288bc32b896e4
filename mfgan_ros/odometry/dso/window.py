"""Photometric bundle adjustment over the latest keyframes, as in Stereo DSO.

A keyframe has ten unknowns: a step of its view, and the right eye's log gain and offset. Each of
its points is compared with its own right image, and with the left image of every other keyframe.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mfgan_ros.odometry.dso.photometric import (
    INVERSE_DEPTH,
    RESIDUAL,
    Points,
    Residuals,
    Target,
    patch_weights,
    typical_energy,
)
from mfgan_ros.odometry.dso.tracker import solve
from mfgan_ros.odometry.dso.views import STEP_SIZE, Array, Pinhole, adjoint, view_of

KEYFRAMES = 7
ITERATIONS = 2  # for each new keyframe, so each takes part in fourteen
UNKNOWNS = STEP_SIZE + 2
STEREO_WEIGHT = 2.0  # the paper's coupling factor
KEPT_MEDIANS = 3.0  # a point with more energy in the newest keyframe is retired


class Rig(NamedTuple):
    camera: Pinhole
    baseline_m: float
    shift_px: float  # from the left principal point to the right one

    @property
    def disparity_px_m(self) -> float:
        return self.camera.fx * self.baseline_m


@dataclass(eq=False)
class Keyframe:
    left: Array
    right: Array
    view: Array  # of the world
    right_view: Array  # of the left eye
    points: Points


class Equations(NamedTuple):
    """Of one keyframe's points, with their depths eliminated by the Schur complement."""

    system: Array  # (unknowns, unknowns + 1): the Hessian, then the gradient
    depth_steps: Array  # (N, unknowns + 1): times (the step, 1), the change of each inverse_depth
    energies: Array  # (keyframes, N); the keyframe's own row is that of its right eye


@dataclass
class Window:
    rig: Rig
    keyframes: list[Keyframe] = field(default_factory=list)
    _prior: Array = field(default_factory=lambda: np.zeros((0, 1)))  # a system; what has left
    _typical_energy: float = 1e4

    def add(self, keyframe: Keyframe) -> None:
        """Adjust the window, and retire what the new keyframe no longer sees."""
        known, size = len(self._prior), len(self._prior) + UNKNOWNS
        prior, self._prior = self._prior, np.zeros((size, size + 1))
        self._prior[:known, :known], self._prior[:known, -1] = prior[:, :-1], prior[:, -1]
        self.keyframes.append(keyframe)
        for _ in range(ITERATIONS):
            equations = self._adjust()
        is_full = len(self.keyframes) == KEYFRAMES
        for host, part in zip(self.keyframes, equations, strict=True):
            stays = part.energies[-1] < KEPT_MEDIANS * self._typical_energy
            stays &= not (is_full and host is self.keyframes[0])
            self._prior += self.equations(host, host.points[~stays]).system
            host.points = host.points[stays]
        if is_full:
            self._marginalise_oldest()

    def points_from(self, view: Array) -> tuple[Array, Array]:
        """The pixels and inverse depths of all active points, as a frame would see them."""
        seen = [(np.empty((0, 2)), np.empty(0))]
        for host in self.keyframes:
            relative = view @ np.linalg.inv(host.view)
            seen.append(
                self.rig.camera.project(relative, host.points.pixels, host.points.inverse_depth)
            )
        pixels, inverse_depth = zip(*seen, strict=True)
        return np.concatenate(pixels), np.concatenate(inverse_depth)

    def equations(self, host: Keyframe, points: Points) -> Equations:
        own = self.keyframes.index(host)
        views = np.array([other.view for other in self.keyframes]) @ np.linalg.inv(host.view)
        targets = [Target(other.left, v) for other, v in zip(self.keyframes, views, strict=True)]
        targets[own] = Target(host.right, host.right_view, self.rig.shift_px)
        residuals = Residuals.of(points, self.rig.camera, targets)
        weights = patch_weights(residuals.energies, self._typical_energy)
        weights[own] *= STEREO_WEIGHT
        chain = _chain_rule(views, own)
        flat = chain.reshape(-1, chain.shape[-1])
        system = flat.T @ (residuals.products(weights) @ chain).reshape(flat.shape)
        by_inverse_depth = residuals.by_inverse_depth * weights[..., None]
        coupling = by_inverse_depth.swapaxes(0, 1).reshape(len(points), len(flat)) @ flat
        # Damped as by one more pixel, with a gradient of one grey level, in the right eye.
        certainty = by_inverse_depth[..., INVERSE_DEPTH].sum(axis=0) + self.rig.disparity_px_m**2
        depth_steps = -coupling / certainty[:, None]
        return Equations((system + coupling.T @ depth_steps)[:-1], depth_steps, residuals.energies)

    def _adjust(self) -> list[Equations]:
        """One Gauss-Newton step. The oldest keyframe's view stays, and so fixes the gauge."""
        equations = [self.equations(host, host.points) for host in self.keyframes]
        free = sum((part.system for part in equations), self._prior)[STEP_SIZE:, STEP_SIZE:]
        step = np.r_[np.zeros(STEP_SIZE), solve(free[:, :-1], free[:, -1])]
        self._prior[:, -1] += self._prior[:, :-1] @ step
        own_steps = step.reshape(-1, UNKNOWNS)
        for host, own, part in zip(self.keyframes, own_steps, equations, strict=True):
            host.view = view_of(own[:STEP_SIZE]) @ host.view
            host.right_view = view_of(np.r_[np.zeros(6), own[STEP_SIZE:]]) @ host.right_view
            host.points.inverse_depth += part.depth_steps @ np.r_[step, 1]
        self._typical_energy = typical_energy(np.hstack([part.energies for part in equations]))
        return equations

    def _marginalise_oldest(self) -> None:
        leaving, staying = np.vsplit(self._prior, [UNKNOWNS])
        follows = solve(leaving[:, :UNKNOWNS], leaving[:, UNKNOWNS:])
        self._prior = staying[:, UNKNOWNS:] + staying[:, :UNKNOWNS] @ follows
        del self.keyframes[0]
        rebase = np.linalg.inv(self.keyframes[0].view[4:, 4:])  # or gains would drift off to zero
        for keyframe in self.keyframes:
            keyframe.view[4:, 4:] = keyframe.view[4:, 4:] @ rebase


def _chain_rule(views: Array, host: int) -> Array:
    """(targets, 10, unknowns + 1): from each target's columns to those of the window."""
    chain = np.zeros((len(views), RESIDUAL + 1, len(views) * UNKNOWNS + 1))
    chain[:, RESIDUAL, -1] = 1
    start = host * UNKNOWNS
    for target, carried in enumerate(adjoint(views)):
        if target == host:
            chain[target, 6:STEP_SIZE, start + STEP_SIZE : start + UNKNOWNS] = np.eye(2)
        else:
            chain[target, :STEP_SIZE, start : start + STEP_SIZE] = -carried
            np.fill_diagonal(chain[target, :STEP_SIZE, target * UNKNOWNS :], 1)
    return chain

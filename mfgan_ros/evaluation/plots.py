"""Figures of paths, errors, points, residuals and drift."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mfgan_ros.errors import MfganError
from mfgan_ros.evaluation.baselines import BASELINES, MODEL_NAME
from mfgan_ros.evaluation.score import Score
from mfgan_ros.evaluation.survey import RESIDUAL_BINS_PERCENT, Survey
from mfgan_ros.geometry.trajectory import Trajectory
from mfgan_ros.odometry import Track
from mfgan_ros.storage.files import staged

FORMATS = (".png", ".svg", ".pdf")
# Okabe and Ito's palette, which colour-blind readers can tell apart.
PALETTE = ("#d55e00", "#e69f00", "#cc79a7", "#f0e442", "#009e73", "#56b4e9", "#0072b2", "#999999")
COLOURS = {method.name: colour for method, colour in zip(BASELINES, PALETTE, strict=True)}


def paths(truth: Trajectory | None, estimates: Mapping[str, Trajectory]) -> Figure:
    """Seen along the axis on which the path extends least, with its longest side across."""
    reference = truth or max(estimates.values(), key=_length)
    extent = np.ptp(reference.positions, axis=0)
    seen = extent.clip(min=0.05 * extent.max()) * [1, 0.99, 1]  # a straight path: from above
    across, up = np.argsort(-seen, kind="stable")[:2]
    figure, axes = _figure(f"{'xyz'[across]} (m)", f"{'xyz'[up]} (m)")
    for name, estimate in estimates.items():
        axes.plot(*estimate.positions[:, [across, up]].T, **_style(name))
    if truth:
        axes.plot(*truth.positions[:, [across, up]].T, "k--", linewidth=1, zorder=4)
        low, high = truth.positions.min(axis=0), truth.positions.max(axis=0)
        margin = 0.15 * extent.max() + 1e-3  # a track that ran off must not shrink the rest
        axes.ignore_existing_data_limits = True
        axes.update_datalim([low[[across, up]] - margin, high[[across, up]] + margin])
    down = [0, 0, -1] if reference.positions_only else reference.poses[:, :3, 1].mean(axis=0)
    if np.cross(*np.eye(3)[[across, up]]) @ down > 0:  # from below, right turns would go left
        axes.invert_yaxis()
    axes.set_aspect("equal", adjustable="datalim")
    reference_name = "visual odometry" if reference.is_odometry else "truth"
    return _with_legend(figure, axes.lines, [*estimates, *([reference_name] if truth else [])])


def points(tracks: Mapping[str, Track]) -> Figure:
    figure, axes = _figure("time (s)", "tracked points")
    for name, track in tracks.items():
        stamps: Any = track.trajectory.stamps_ns
        axes.plot((stamps - stamps[0]) / 1e9, np.array(track.points, float), **_style(name))
    axes.set_ylim(bottom=0)
    return _with_legend(figure, axes.lines, list(tracks))


def errors(truth: Trajectory, estimates: Mapping[str, Trajectory]) -> Figure:
    figure, axes = _figure("time (s)", "position error (m)")
    stamps: Any = truth.stamps_ns
    for name, estimate in estimates.items():
        metres = np.linalg.norm(estimate.positions - truth.positions, axis=1)
        axes.plot((stamps - stamps[0]) / 1e9, metres, **_style(name))
    axes.set_ylim(bottom=0)
    return _with_legend(figure, axes.lines, list(estimates))


def residuals(surveys: Mapping[str, Survey]) -> Figure:
    figure, axes = _figure("change along the flow (% of the image's contrast)", "pixels (%)")
    for name, survey in surveys.items():
        axes.stairs(
            100 * np.array(survey.residual_histogram), RESIDUAL_BINS_PERCENT, **_style(name)
        )
    return _with_legend(figure, axes.patches, list(surveys))


def drift(darkness: Sequence[float], scores: Mapping[str, Sequence[Score]], limit: float) -> Figure:
    """Drift against darkness, with failures in a band of their own; else the tracked share."""
    has_drift = all(score.t_rel_percent is not None for row in scores.values() for score in row)
    figure, axes = _figure("times darker", "drift (%)" if has_drift else "tracked (%)")
    tracked = [s.t_rel_percent or 0 for row in scores.values() for s in row if not s.failed]
    band = 1.15 * max(tracked, default=limit) + 0.01
    for row, (name, medians) in enumerate(scores.items()):
        failed = band * (1.03 + 0.025 * row)
        values = [failed if score.failed else score.t_rel_percent for score in medians]
        shares = [100 * score.tracked_share for score in medians]
        axes.plot(darkness, values if has_drift else shares, "o-", markersize=4, **_style(name))
    if has_drift:
        top = band * (1.04 + 0.025 * len(scores))
        axes.axhspan(band, top, color="0.9", zorder=0)
        ticks = [tick for tick in axes.get_yticks() if 0 <= tick < 0.97 * band]
        axes.set_yticks([*ticks, (band + top) / 2], [*(f"{tick:g}" for tick in ticks), "failed"])
        axes.set_ylim(0, top)
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(darkness, [f"{value:g}" for value in darkness])
    return _with_legend(figure, axes.lines, list(scores))


def save(figure: Figure, path: Path) -> None:
    if path.suffix.lower() not in FORMATS or path.is_dir():
        raise MfganError(f"{path.name}: a plot is a file that ends in {', '.join(FORMATS)}")
    with staged(path) as draft:
        figure.savefig(draft, dpi=150)


def _figure(across: str, up: str) -> tuple[Figure, Any]:
    figure = Figure((6.4, 3.8), layout="constrained")
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    return figure, axes


def _style(name: str) -> dict[str, Any]:
    is_ours = name == MODEL_NAME
    colour = COLOURS.get(name, "#003f88")
    return {"color": colour, "linewidth": 2.2 if is_ours else 1.2, "zorder": 3 if is_ours else 2}


def _with_legend(figure: Figure, handles: Any, names: list[str]) -> Figure:
    placeholders = ["-"] * len(names)  # matplotlib would drop a name that starts with _
    legend = figure.axes[0].legend(
        handles, placeholders, loc="lower left", bbox_to_anchor=(0, 1), ncol=4, frameon=False
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name.encode(errors="replace").decode(), parse_math=False)
    return figure


def _length(trajectory: Trajectory) -> float:
    return float(trajectory.distances_m[-1])

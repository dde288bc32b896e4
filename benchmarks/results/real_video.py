"""Real night video of one camera, whose frames go to both eyes."""

from dataclasses import astuple, dataclass
from functools import cache
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks.results.bench import Bench
from benchmarks.results.section import Section, pixels
from mfgan_ros.evaluation.baselines import UNTOUCHED, Method
from mfgan_ros.evaluation.excerpts import WARM_UP_PAIRS, Excerpt, excerpts
from mfgan_ros.evaluation.true_matches import Referee, TrueMatches
from mfgan_ros.image import Image
from mfgan_ros.image.colour import luminance
from mfgan_ros.recordings import Recording, StereoFrame
from mfgan_ros.recordings.image_files import read_image

SAMPLES = 5
TARGETS = {"count": ("true matches", 2.0), "cells": ("cells", 1.4)}


@dataclass(frozen=True)
class Clip:
    folder: str
    gap: int  # frames between the two views, so that the camera has moved
    rate_hz: float


CLIPS = {
    "drone": Clip("night_video/drone", 4, 30),
    "dash": Clip("night_video/dash", 1, 30),
    "robotcar": Clip("robotcar_night_clip", 1, 16),
}
PUBLISHABLE_CLIP = "robotcar"  # the others come with no licence


def real_video(bench: Bench) -> Section:
    def measure(method: Method, name: str) -> TrueMatches:
        return TrueMatches(
            *bench.measure(method, f"video {name}", true_matches, bench.data, CLIPS[name])
        )

    methods = [method for method in bench.baselines if not method.lowers_fast]
    found = {method: {name: measure(method, name) for name in CLIPS} for method in methods}
    found[bench.model] = {name: measure(bench.model, name) for name in CLIPS}
    section = compared(found, bench.model)
    section.pictures = {name: _picture(bench.model, bench.data, c) for name, c in CLIPS.items()}
    return section


def compared(found: dict[Method, dict[str, TrueMatches]], model: Method) -> Section:
    """`found` is by method, then by clip. Each clip has its own best baseline for each measure."""
    ours = found[model]
    section = Section(["True matches / cells / epipolar error", *ours])
    for method, clips in found.items():
        cells = [f"{m.count:.0f} / {m.cells:.0f} / {pixels(m.epipolar_px)}" for m in clips.values()]
        section.rows.append([method.name, *cells])
    rivals = [clips for method, clips in found.items() if not method.uses_past]
    for field, (title, least) in TARGETS.items():
        ratios = {
            name: getattr(ours[name], field) / max(getattr(rival[name], field) for rival in rivals)
            for name in ours
        }
        overall = geometric_mean(ratios.values()) if all(ratios.values()) else 0
        listed = ", ".join(f"{name} {ratio:.2f}x" for name, ratio in ratios.items())
        section.target(
            overall >= least,
            f"{least:g} times the best single-frame baseline's {title}, as a geometric mean: "
            f"{overall:.2f}x ({listed})",
        )
        if field == "count":
            worst = min(ratios.values())
            section.target(
                worst >= 1, f"no clip under 1x in true matches: the least is {worst:.2f}x"
            )
    for name in ours:
        error, untouched = ours[name].epipolar_px, found[UNTOUCHED][name].epipolar_px
        section.target(
            error is not None and untouched is not None and error <= untouched,
            f"on {name}, an epipolar error no worse than untouched: {pixels(error)} against "
            f"{pixels(untouched)}",
        )
    return section


def true_matches(method: Method, data: Path, clip: Clip) -> tuple[float, ...]:
    found = [
        referee(excerpt.forward(method)[0].left, excerpt.backward(method).left)
        for excerpt, referee in samples(data, clip)
    ]
    return astuple(TrueMatches.averaged(found))


def _picture(method: Method, data: Path, clip: Clip) -> Image:
    """Untouched beside enhanced."""
    excerpt, _ = samples(data, clip)[-1]
    return np.hstack([excerpt.past[-1].left, excerpt.forward(method)[0].left])


@cache
def samples(data: Path, clip: Clip) -> list[tuple[Excerpt, Referee]]:
    """Away from the ends of the clip, where one of the two runs would have no past."""
    images = [luminance(read_image(path)) for path in sorted((data / clip.folder).iterdir())]
    pairs = [StereoFrame(i, i, round(n * 1e9 / clip.rate_hz), "") for n, i in enumerate(images)]
    margin = min(WARM_UP_PAIRS, (len(pairs) - clip.gap) // 3)
    firsts = np.linspace(margin, len(pairs) - 1 - clip.gap - margin, SAMPLES).round().astype(int)
    found = excerpts(Recording(clip.folder, pairs.__iter__, len(pairs)), firsts.tolist(), clip.gap)
    return [(each, Referee(each.past[-1].left, each.future[0].left)) for each in found]

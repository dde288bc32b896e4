"""Unpaired clips: three consecutive frames of one domain, with their optical flow."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from mfgan_ros.errors import MfganError
from mfgan_ros.image import Image, as_pair, eyes_of
from mfgan_ros.image.bit_depth import BitDepth
from mfgan_ros.image.colour import luminance
from mfgan_ros.image.flow import Window, flow_within
from mfgan_ros.image.stamps import continues
from mfgan_ros.recordings import InputOptions, Recording, StereoFrame, open_recording
from mfgan_ros.recordings.darkened import darkened
from mfgan_ros.simulate import night
from mfgan_ros.training.conditions import Rng, draw_camera
from mfgan_ros.training.losses import Flows
from mfgan_ros.training.recipe import Footage, Stage
from mfgan_ros.training.stills import held_out_from, random_window

CLIP_FRAMES = 3
STILLS_SHARE = 0.25  # of the night clips, when there are real night stills
SIZE_MULTIPLE_PX = 16
HELD_OUT_DARKNESS = 100
FINGERPRINT_ROWS = 64  # one in so many
FLOW_FILES = "left", "right", "stereo"


class Video(NamedTuple):
    pairs: Tensor  # (3, batch, 2, height, width) in 0..1
    flows: Flows  # of the last pair


class FrameCache:
    """One recording, decoded once into a grey file on disk so that memory stays flat.

    `pairs` is (frames, eyes, height, width), with one eye or two.
    """

    def __init__(
        self, footage: Footage, root: Path, size: tuple[int, int] | None, store: Path
    ) -> None:
        self.footage, self._flow_folder = footage, root / footage.flow
        options = dict(footage.options)
        if unknown := options.keys() - {option.name for option in fields(InputOptions)}:
            raise MfganError(f"{footage.path} has unknown options: {', '.join(sorted(unknown))}")
        if "models" in options:
            options["models"] = str(root / str(options["models"]))
        recording = open_recording(root / footage.path, **options)
        self._calibration, self._rig = None if size else recording.calibration, recording.rig
        self.stamps: list[float] = []
        self._names: list[str] = []
        to_bytes, shapes = BitDepth(), set()
        with store.open("wb") as file:
            frames = tqdm(recording.frames(), "reading", len(recording), leave=False, disable=None)
            for left, right, stamp_ns, name in frames:
                for eye in map(luminance, eyes_of(*to_bytes(left, right))):
                    eye = cv2.resize(eye, size, interpolation=cv2.INTER_AREA) if size else eye
                    shapes.add(eye.shape)
                    file.write(eye.tobytes())
                self.stamps.append(stamp_ns / 1e9)
                self._names.append(name)
        if len(shapes) != 1:
            raise MfganError(f"{footage.path} has {len(shapes)} image sizes; training needs one")
        self.pairs = np.memmap(store, np.uint8, "r").reshape(len(self.stamps), -1, *shapes.pop())
        self.held_out_from = min(held_out_from(len(self.pairs)), len(self.pairs) - 2 * CLIP_FRAMES)

    def is_unbroken(self, first: int, stop: int) -> bool:
        return all(continues(*both) for both in pairwise(self.stamps[first:stop]))

    def clip_ends(self) -> list[int]:
        ends = range(CLIP_FRAMES - 1, self.held_out_from)
        if usable := [end for end in ends if self.is_unbroken(end + 1 - CLIP_FRAMES, end + 1)]:
            return usable
        raise MfganError(f"{self.footage.path} is too short: training needs nine frames in a row")

    def held_out(self) -> Recording:
        """The end of the recording, which training never sees."""
        indices = range(self.held_out_from, len(self.pairs))

        def frames() -> Iterator[StereoFrame]:
            for at in indices:
                left, right = as_pair(np.array(self.pairs[at]))
                yield StereoFrame(left, right, round(self.stamps[at] * 1e9), self._names[at])

        recording = Recording(
            self.footage.path, frames, len(indices), self._calibration, rig=self._rig
        )
        return darkened(recording, HELD_OUT_DARKNESS) if self.footage.simulate_night else recording

    def flows(self, end: int, window: Window) -> Image:
        """(3, 3, height, width): the left eye's temporal flow, the right's, and the stereo flow.

        One camera has only the first. The other two are valid nowhere.
        """
        previous, current = self.pairs[end - 1 : end + 1]
        views = [*zip(current, previous, strict=True), *pairwise(current)]
        flows = [
            self._read_flow(end, kind, window)
            if self.footage.flow
            else _estimate_flow(*view, window)
            for kind, view in zip(FLOW_FILES, views, strict=False)
        ]
        return np.stack(flows + [np.zeros_like(flows[0])] * (len(FLOW_FILES) - len(flows)))

    def _read_flow(self, end: int, kind: str, window: Window) -> Image:
        path = self._flow_folder / f"{self._names[end]}_{kind}.flo"
        flow = cv2.readOpticalFlow(str(path))
        if flow is None:
            raise MfganError(f"{path} is missing, or is not a .flo file")
        size = self.pairs.shape[:1:-1]
        flow = cv2.resize(flow, size)[window] * np.divide(size, flow.shape[1::-1], dtype=np.float32)
        return _with_mask(flow, (abs(flow) < max(size)).all(-1))  # 1e9 marks unknown flow


class Domain:
    """Night or day. A batch depends only on the seed and the step."""

    def __init__(
        self, caches: Sequence[FrameCache], stills: Sequence[Image], seed: Sequence[int]
    ) -> None:
        self.caches, self._stills, self._seed = caches, stills, seed
        self._clips = [(cache, end) for cache in caches for end in cache.clip_ends()]

    def __len__(self) -> int:
        return len(self._clips)

    def batch(self, stage: Stage, step: int) -> Video:
        smallest = np.min([cache.pairs.shape[2:] for cache in self.caches], axis=0)
        height, width = np.minimum(
            smallest - smallest % SIZE_MULTIPLE_PX, stage.crop_px or smallest
        )
        draws = range(step * stage.batch, (step + 1) * stage.batch)
        pairs, flows = zip(*(self._clip(draw, width, height) for draw in draws), strict=True)
        flow = torch.from_numpy(np.stack(flows))
        video = torch.from_numpy(np.stack(pairs, 1)) / 255
        return Video(video, Flows(flow[:, :2], flow[:, 2]))

    def _clip(self, draw: int, width: int, height: int) -> tuple[Image, Image]:
        rng = np.random.default_rng([*self._seed, 0, draw])
        if self._stills and rng.random() < STILLS_SHARE:
            still = self._stills[int(rng.integers(len(self._stills)))]
            pairs = np.tile(still[random_window(still.shape, width, height, rng)], (3, 2, 1, 1))
            return pairs, np.zeros((3, 3, height, width), np.float32)  # no valid flow
        epoch, place = divmod(draw, len(self))
        order = np.random.default_rng([*self._seed, 1, epoch]).permutation(len(self))
        cache, end = self._clips[order[place]]
        window = rows, columns = random_window(cache.pairs.shape[2:], width, height, rng)
        pairs = cache.pairs[end + 1 - CLIP_FRAMES : end + 1, :, rows, columns]
        pairs = pairs[:, [0, -1]]  # one camera fills both places in a batch
        if cache.footage.simulate_night:
            pairs = _darkened(pairs, night.headlights(*cache.pairs.shape[2:])[window], rng)
        return pairs, cache.flows(end, window)


def cached(
    footage: Sequence[Footage], root: Path, size: tuple[int, int] | None, store: Path
) -> list[FrameCache]:
    return [
        FrameCache(part, root, size, store.with_suffix(f".{n}")) for n, part in enumerate(footage)
    ]


def fingerprint(images: Iterable[Image]) -> str:
    digest = hashlib.sha256()
    for image in images:
        digest.update(image[..., ::FINGERPRINT_ROWS, :].tobytes())
    return digest.hexdigest()


def _darkened(pairs: Image, beam: Image, rng: Rng) -> Image:
    sensor, darkness = draw_camera(rng)
    patterns = [night.fixed_pattern(sensor, beam.shape, rng) for _ in range(2)]
    dark = np.empty_like(pairs, subok=False)
    for time, eye in np.ndindex(pairs.shape[:2]):
        light = night.to_linear(pairs[time, eye]) * beam * (3 / darkness)
        dark[time, eye] = night.expose(light, sensor, patterns[eye], rng)
    return dark


def _estimate_flow(source: Image, target: Image, window: Window) -> Image:
    # DIS finds nothing in a few dark grey levels, so both views get one brightening.
    gain = max(1.0, 100 / (float(source.mean()) + 1))
    source, target = (cv2.convertScaleAbs(view, alpha=gain) for view in (source, target))
    return _with_mask(*flow_within(source, target, window))


def _with_mask(flow: Image, valid: Image) -> Image:
    offsets = np.where(valid, np.moveaxis(flow, -1, 0), np.float32(0))
    return np.concatenate([offsets, valid[None].astype(np.float32)])

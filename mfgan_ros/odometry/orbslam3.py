"""ORB-SLAM3, stereo or monocular, in a child process: it is GPL, and it can crash or hang."""

import importlib.util
import logging
import os
import pickle
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from mfgan_ros.errors import MfganError
from mfgan_ros.odometry.orbslam3_child import LOST, Reply
from mfgan_ros.odometry.process import child_process, last_words
from mfgan_ros.odometry.slam_settings import settings_text
from mfgan_ros.odometry.track import Estimate, Estimates
from mfgan_ros.odometry.vocabulary import write_vocabulary
from mfgan_ros.recordings import Recording, StereoFrame
from mfgan_ros.recordings.recording import rate_hz
from mfgan_ros.storage.files import cache_folder

STOCK_FAST = (20, 7)
START_TIMEOUT_S = 180.0  # the full vocabulary is slow to load
MAX_CRASHES = 3
RATE_FRAMES = 4
BROKEN = (OSError, EOFError, pickle.UnpicklingError)

Tracker = Callable[[StereoFrame], Reply]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OrbSlam3:
    """Runs as odometry: each pose is the one known at its own frame, and is never revised.

    With one camera, each map has a scale of its own.
    """

    vocabulary: Path | None = None  # a DBoW2 text file; by default a small one, made on first use
    fast: tuple[int, int] = STOCK_FAST  # the initial and the least corner threshold
    frame_timeout_s: float = 60.0

    def __call__(self, recording: Recording) -> Estimates:
        rig = recording.require_calibration()
        frames = recording.frames()
        first = list(islice(frames, RATE_FRAMES))
        fps = max(round(rate_hz(first) or 1), 1)  # it makes a keyframe every so many frames
        settings = settings_text(rig, "orbslam3", fps, fast=self.fast)
        sensor, crashes = "STEREO" if rig.right else "MONOCULAR", 0
        with ExitStack() as child:
            tracker: Tracker | None = child.enter_context(self._start(settings, sensor))
            for frame in chain(first, frames):
                try:
                    reply = tracker(frame) if tracker else LOST
                except BROKEN as error:
                    how = "hung" if isinstance(error, TimeoutError) else "crashed"
                    log.warning("ORB-SLAM3 %s at frame %s; the track is lost", how, frame.name)
                    child.close()
                    reply, crashes, tracker = LOST, crashes + 1, None
                    if crashes < MAX_CRASHES:
                        tracker = child.enter_context(self._start(settings, sensor))
                yield Estimate(frame.stamp_ns, *reply)

    @contextmanager
    def _start(self, settings: str, sensor: str) -> Iterator[Tracker]:
        if importlib.util.find_spec("pyorbslam3") is None:
            raise MfganError(
                "ORB-SLAM3 is missing; in the project's folder, run: pip install '.[orbslam3]'"
            )
        ours, theirs = socket.socketpair()
        with ours, theirs, tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
            settings_file, output = Path(scratch, "settings.yaml"), Path(scratch, "output.txt")
            settings_file.write_text(settings)
            script = Path(__file__).with_name("orbslam3_child.py")
            link = theirs.fileno()
            command = [sys.executable, script, link, self._vocabulary(), settings_file, sensor]
            quiet = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}  # its idle threads spin
            stack.enter_context(child_process(command, output, pass_fds=[link], env=quiet))
            theirs.close()
            replies = stack.enter_context(ours.makefile("rb"))
            ours.settimeout(START_TIMEOUT_S)
            try:
                pickle.load(replies)
            except BROKEN:
                raise MfganError(
                    f"ORB-SLAM3 did not start: {last_words(output)} (it needs a DBoW2 text "
                    "vocabulary, and the packages libgl1, libegl1, libopengl0 and libsm6)"
                ) from None
            ours.settimeout(self.frame_timeout_s)

            def track(frame: StereoFrame) -> Reply:
                ours.sendall(pickle.dumps((*frame.eyes, frame.stamp_ns / 1e9)))
                return pickle.load(replies)

            yield track

    def _vocabulary(self) -> Path:
        if self.vocabulary:
            if not self.vocabulary.is_file():
                raise MfganError(f"the vocabulary {self.vocabulary} does not exist")
            return self.vocabulary
        path = cache_folder() / "orb-vocabulary-1.txt"
        if not path.is_file():
            log.info("Making an ORB vocabulary, once: %s", path)
            write_vocabulary(path)
        return path

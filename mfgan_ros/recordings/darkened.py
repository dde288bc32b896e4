"""A day recording as it would have been recorded at night."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from mfgan_ros.recordings.overlap import overlapped
from mfgan_ros.recordings.recording import Recording, StereoFrame
from mfgan_ros.simulate.night import Charge, Night, read_out


def darkened(
    day: Recording, darkness: float, sensor: str = "reference", seed: int = 0
) -> Recording:
    """Each reading gives the same noise, so that methods are compared on the same frames."""
    Night(darkness, sensor, seed)  # refuses bad settings now rather than at the first frame

    def frames() -> Iterator[StereoFrame]:
        night = Night(darkness, sensor, seed)
        # The random draws must keep their order. All that follows them can run on other threads.
        exposures = ((frame, night.collect(frame.left, frame.eyes[-1])) for frame in day.frames())
        return overlapped(_developed, exposures)

    return replace(day, frames=frames)


def _developed(exposure: tuple[StereoFrame, Sequence[Charge]]) -> StereoFrame:
    frame, charges = exposure
    # One camera draws as much as two, so that its night is that of a pair's left eye.
    return frame.with_eyes(map(read_out, charges[: len(frame.eyes)]))

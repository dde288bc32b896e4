"""The node's parameters, besides the enhancer's own."""

from dataclasses import dataclass

from mfgan_ros.camera.pairing import MAX_SKEW_NS
from mfgan_ros.camera.rigs import RIGS
from mfgan_ros.settings import setting, validate


@dataclass(frozen=True)
class LiveSettings:
    rig: str = setting(
        "stereo", "mono and side_by_side read the left image topic alone", choices=RIGS
    )
    enabled: bool = setting(True, "false passes images through unenhanced", live=True)
    output_encoding: str = setting(
        "auto",
        "auto follows the input; mono8 forces grey, which is all that SLAM reads",
        choices=("auto", "mono8"),
        live=True,
    )
    input_reliability: str = setting(
        "auto",
        "reliability of the subscriptions; auto takes what the camera offers",
        choices=("auto", "reliable", "best_effort"),
    )
    max_skew_ms: int = setting(
        MAX_SKEW_NS // 1_000_000, "the stamps of a pair differ by less; 0 for equal", range=(0, 100)
    )
    stall_timeout_ms: int = setting(
        0, "a runtime that takes longer has stalled; 0 follows the frame rate", range=(0, 600_000)
    )
    jpeg_quality: int = setting(95, "of the /compressed topics", range=(1, 100), live=True)

    def __post_init__(self) -> None:
        validate(self)

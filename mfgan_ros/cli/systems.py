"""The options that choose odometry systems. Most need an extra, so each is imported when chosen."""

import argparse
from functools import partial
from pathlib import Path

from mfgan_ros.errors import MfganError
from mfgan_ros.odometry import ExternalCommand, OrbSlam3, System
from mfgan_ros.odometry.saliency import CLASS_WEIGHTS, Parser
from mfgan_ros.recordings import Recording

# Stereo and monocular errors do not compare on equal terms, so tables say which is which.
CAMERAS = {
    "orbslam3": "stereo",
    "dso": "stereo, where the original DSO is monocular",
    "salient-dso": "stereo, where the original SalientDSO is monocular",
    "deepvo": "monocular, with a learned scale",
}


def cameras_of(system: str, recording: Recording) -> str:
    if recording.rig == "mono" and system != "deepvo":
        return "monocular, without a scale"
    return CAMERAS.get(system, "")


def add_system_options(parser: argparse.ArgumentParser) -> None:
    add, repeatable = parser.add_argument, partial(parser.add_argument, action="append", default=[])
    repeatable("--system", choices=SYSTEMS, help="default: orbslam3")
    repeatable("--command", help="your own SLAM, run as: COMMAND KITTI_FOLDER POSE_FILE")
    add("--vocabulary", type=Path, help="ORBvoc.txt, instead of the small built-in")
    add = parser.add_argument_group("dso, salient-dso and deepvo").add_argument
    add("--points", type=int, default=2000, help="active at a time (default: %(default)s)")
    add("--saliency", type=Path, metavar="FOLDER", help="of the rectified left images, 0 to 255")
    add("--labels", type=Path, metavar="FOLDER", help="their class numbers; else both are computed")
    add("--classes", choices=CLASS_WEIGHTS, default="cityscapes", help="default: %(default)s")
    add("--weights", type=Path, help="what mfgan train deepvo wrote")


def read_systems(arguments: argparse.Namespace) -> dict[str, System]:
    names = arguments.system or ([] if arguments.command else ["orbslam3"])
    systems = {name: SYSTEMS[name](arguments) for name in names}
    return systems | {command: ExternalCommand(command) for command in arguments.command}


def _orbslam3(arguments: argparse.Namespace) -> System:
    return OrbSlam3(arguments.vocabulary)


def _dso(arguments: argparse.Namespace) -> System:
    from mfgan_ros.odometry.dso import Dso

    return Dso(arguments.points)


def _salient_dso(arguments: argparse.Namespace) -> System:
    from mfgan_ros.odometry.dso import Dso
    from mfgan_ros.odometry.dso.salient import SalientSelection

    return Dso(arguments.points, SalientSelection(_parser(arguments)))


def _deepvo(arguments: argparse.Namespace) -> System:
    if arguments.weights is None:
        raise MfganError("deepvo needs --weights; make them with: mfgan train deepvo RECORDING...")
    from mfgan_ros.odometry.deepvo import DeepVo

    return DeepVo(arguments.weights)


def _parser(arguments: argparse.Namespace) -> Parser:
    if arguments.saliency and arguments.labels:
        from mfgan_ros.odometry.saliency.files import SceneFiles

        return SceneFiles(arguments.saliency, arguments.labels, arguments.classes)
    if arguments.saliency or arguments.labels or arguments.classes != "cityscapes":
        raise MfganError("--saliency and --labels go together, and --classes describes --labels")
    from mfgan_ros.odometry.saliency.pretrained import Dino

    return Dino()


SYSTEMS = {"orbslam3": _orbslam3, "dso": _dso, "salient-dso": _salient_dso, "deepvo": _deepvo}

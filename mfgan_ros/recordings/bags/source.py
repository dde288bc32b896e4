"""A bag as a Recording: its camera, its ground truth and its other messages."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from mfgan_ros.camera.encodings import stamp_ns
from mfgan_ros.geometry.trajectory import Trajectory, rigid, rotations
from mfgan_ros.recordings.bags.camera import BagCamera
from mfgan_ros.recordings.bags.others import OtherTopics
from mfgan_ros.recordings.bags.reading import POSE, Bag
from mfgan_ros.recordings.bags.rewriting import rewrite
from mfgan_ros.recordings.bags.topics import truth_topic
from mfgan_ros.recordings.options import InputOptions
from mfgan_ros.recordings.recording import Recording


class BagSource:
    def __init__(self, root: Path, options: InputOptions) -> None:
        self.root, self.paths = root, [root]
        self.camera = BagCamera(Bag(root), options)

    @property
    def stamps_ns(self) -> list[int]:
        return [stamp_ns(shots[0].message) for shots in self.camera.selected_shots()]

    def recording(self) -> Recording:
        others = OtherTopics(self.camera)
        return replace(
            self.camera.recording_of(self.camera.selected_shots),
            read_truth=self._truth,
            other_topics=others.topics,
            other_messages=others.messages,
        )

    def rewrite(self, change: Callable[[Recording], Recording], path: Path) -> None:
        rewrite(self.camera, change, path)

    def _truth(self) -> Trajectory | None:
        """As `mfgan convert` writes it."""
        bag, left = self.camera.bag, self.camera.topics[0]
        truth, odometry = (bag.of_type(POSE, on=[truth_topic(left, odo)]) for odo in (False, True))
        messages = map(bag.message, bag.records(truth or odometry))
        if not (poses := {stamp_ns(message): message.pose for message in messages}):
            return None
        stamps = sorted(poses)
        places = [[getattr(poses[ns].position, axis) for axis in "xyz"] for ns in stamps]
        turns = [[getattr(poses[ns].orientation, axis) for axis in "xyzw"] for ns in stamps]
        is_oriented = bool(np.any(turns, axis=1).all())  # a GPS may leave the quaternion at zero
        turned = rotations().from_quat(turns).as_matrix() if is_oriented else np.eye(3)
        matrices, stamps_ns = rigid(turned, np.array(places)), np.array(stamps, np.int64)
        return Trajectory(
            matrices, stamps_ns, positions_only=not is_oriented, is_odometry=not truth
        )

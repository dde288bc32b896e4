"""The process that holds ORB-SLAM3. Run as: python FILE SOCKET VOCABULARY SETTINGS SENSOR

It answers each pickled (left, [right,] seconds) with the fields of an Estimate after its stamp.
"""

import os
import pickle
import socket
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

Reply = tuple[Any, int, bool, bool]

LOST: Reply = None, 0, False, False
MAPPER_POLL_S = 0.003  # how long ORB-SLAM3's idle mapping thread sleeps


def serve(descriptor: str, vocabulary: str, settings: str, sensor: str) -> None:
    from pyorbslam3 import Sensor, Slam, TrackingState

    slam = Slam(vocabulary, settings, getattr(Sensor, sensor))
    track = slam.track_stereo if sensor == "STEREO" else slam.track_monocular
    stream = socket.socket(fileno=int(descriptor)).makefile("rwb")
    reply, was_initialising = LOST, False  # the first reply says that the system is up
    while True:
        pickle.dump(reply, stream)
        stream.flush()
        try:
            frame = pickle.load(stream)
        except EOFError:
            os._exit(0)  # ORB-SLAM3's threads would crash an orderly exit
        corrected, result = slam.map_changed(), track(*frame)
        if result.state == TrackingState.OK and np.isfinite(pose := result.pose_wc).all():
            # After a loss it finds its old map again or begins a new one: a stereo pair at once and
            # at the origin, one camera after some frames.
            new_map = reply is LOST and (was_initialising or np.allclose(pose, np.eye(4)))
            reply = pose.astype(float), result.num_tracked_points, new_map, corrected
        else:
            reply = LOST
        was_initialising = result.state == TrackingState.NOT_INITIALIZED
        wait_for_mapping()


def wait_for_mapping() -> None:
    """Let the map take in each keyframe, so that results do not depend on the machine's load."""
    time.sleep(MAPPER_POLL_S)
    others = [task for task in Path("/proc/self/task").iterdir() if int(task.name) != os.getpid()]
    time.sleep(MAPPER_POLL_S)
    while any(map(is_running, others)):
        time.sleep(MAPPER_POLL_S)


def is_running(task: Path) -> bool:
    try:
        return (task / "stat").read_text().rpartition(")")[2].split()[0] == "R"
    except OSError:  # the thread has ended
        return False


if __name__ == "__main__":
    serve(*sys.argv[1:])

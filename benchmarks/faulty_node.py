"""The real node on a runtime with a fault: python faulty_node.py FAULT [ROS ARGUMENTS].

It reports five times a second, so that nobody waits long to hear of it. FAULT may be "none".
"""

import logging
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any

from mfgan_ros.cli.node import leave
from mfgan_ros.enhancer import StereoEnhancer
from mfgan_ros.errors import BackendError
from mfgan_ros.live import supervisor
from mfgan_ros.ros import node
from mfgan_ros.storage.files import staged

FAULT = sys.argv[1]


class Faulty(StereoEnhancer):
    def prepare(self, *size: int) -> Any:
        if FAULT == "builds" and not (engine := Path(os.environ["ENGINE"])).exists():
            with staged(engine) as draft:  # until someone else provides it
                draft.write_text("half")
                while not engine.exists():
                    time.sleep(0.02)
        return super().prepare(*size)

    def __call__(self, left: Any, right: Any, stamp: Any = None) -> Any:
        if FAULT == "slow":
            time.sleep(0.05)
        if FAULT == "raises" and 100 <= stamp < 101:
            raise BackendError("the output is not finite")
        if FAULT == "hangs" and stamp >= 100:
            threading.Event().wait()
        return super().__call__(left, right, stamp)


node.REPORT_PERIOD_S = 0.2
if FAULT == "builds":
    supervisor.FIRST_STEP_S = 0.0  # as for TensorRT, whose build is never waited for
logging.getLogger("mfgan_ros").setLevel(logging.INFO)
node.run_node(sys.argv[2:], Faulty)
leave()

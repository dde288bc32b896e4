import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# The workers fill the cores already, and threads that spin while they wait would slow them all.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
# Set before rclpy starts, and inherited by every child process.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_LOCALHOST_ONLY"] = "1"
os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)
os.environ.pop("ROS_STATIC_PEERS", None)
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"  # as Humble always does; a wrong type can crash in C
# Most tests compare `auto` with the CPU. `make test` shows the GPU to those that are for it.
os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("MFGAN_TEST_GPU", "")


@pytest.fixture(scope="session", autouse=True)
def cache_of_the_run(tmp_path_factory):
    """Keeps compiled models out of the user's cache, and shares them between xdist's workers."""
    folder = tmp_path_factory.getbasetemp()
    shared = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    os.environ["XDG_CACHE_HOME"] = str(shared / "cache")


@pytest.fixture(scope="session")
def data():
    """The public data beside the checkout, or in MFGAN_DATA; tests that need it skip without."""
    folder = Path(os.environ.get("MFGAN_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no public data in {folder}")
    return folder


@pytest.fixture(scope="session")
def needs_orbslam3():
    """Skips where the wheel or its system libraries are missing. It is GPL, so a child loads it."""
    done = subprocess.run([sys.executable, "-c", "import pyorbslam3"], capture_output=True)
    if done.returncode:
        cause = done.stderr.decode().strip().rpartition("\n")[2]
        pytest.skip(f"ORB-SLAM3 needs its extra, libgl1, libegl1, libopengl0 and libsm6: {cause}")

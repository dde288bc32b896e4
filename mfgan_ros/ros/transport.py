"""Chooses the Fast DDS profile. The default shared memory, 512 KB, is less than one image."""

import os
import shutil
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path

CONFIG = Path(__file__).parents[1] / "config"
VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_DEFAULT_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
_SEGMENT_BYTES = 32 * 2**20
_SHARED_MEMORY = Path("/dev/shm")


def stay_on_this_host() -> None:
    """Hide this process and its children from other hosts. Call before importing rclpy."""
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "CYCLONEDDS_URI", *VARIABLES):
        os.environ.pop(name, None)
    # Zenoh ignores the discovery range, and its nodes meet only through a router, open to all.
    if "zenoh" in os.environ.get("RMW_IMPLEMENTATION", ""):
        os.environ["RMW_IMPLEMENTATION"] = "rmw_fastrtps_cpp"
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":  # later releases warn about this name
        os.environ["ROS_LOCALHOST_ONLY"] = "1"


def shipped_profile(environment: Mapping[str, str]) -> Path:
    """A profile's transports add to those of localhost-only mode, so they must be local too."""
    is_local = environment.get("ROS_LOCALHOST_ONLY") == "1" or (
        environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") in ("LOCALHOST", "OFF")
        and not environment.get("ROS_STATIC_PEERS")
    )
    return (CONFIG / ("fastdds_localhost.xml" if is_local else "fastdds.xml")).resolve()


def variable() -> str:
    """Kilted, whose rclpy is version 9, has renamed it, and warns about the old name."""
    try:
        is_renamed = int(metadata.version("rclpy").partition(".")[0]) >= 9
    except metadata.PackageNotFoundError:
        is_renamed = False
    return VARIABLES[is_renamed]


def obstacle(environment: Mapping[str, str]) -> str | None:
    """Why the shipped profile is not to be applied."""
    if "fastrtps" not in (middleware := environment.get("RMW_IMPLEMENTATION") or "fastrtps"):
        return f"the middleware is {middleware}"
    for name in (*VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS"):
        if environment.get(name, "") not in ("", str(shipped_profile(environment))):
            return f"{name} is set to {environment[name]}"
    for name in _DEFAULT_FILES:
        if Path(name).exists():
            return f"the working folder has a {name}"
    free = shutil.disk_usage(_SHARED_MEMORY).free if _SHARED_MEMORY.is_dir() else 0
    if free < 4 * _SEGMENT_BYTES:  # camera, node and SLAM each take one
        return f"{_SHARED_MEMORY} has only {free >> 20} MB free (in Docker, use --ipc=host)"
    return None


def apply_profile() -> str:
    """Call before the first node is made. Says what was done."""
    if reason := obstacle(os.environ):
        return f"the shared-memory profile is not applied: {reason}"
    profile = shipped_profile(os.environ)
    os.environ[variable()] = str(profile)
    return f"using the shared-memory profile {profile}"

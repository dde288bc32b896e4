import os
import re
from pathlib import Path

import pytest

from mfgan_ros.ros import transport


@pytest.mark.parametrize(
    "environment, name",
    [
        ({}, "fastdds.xml"),
        ({"ROS_LOCALHOST_ONLY": "1", "ROS_STATIC_PEERS": "peer"}, "fastdds_localhost.xml"),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, "fastdds_localhost.xml"),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": "peer"}, "fastdds.xml"),
    ],
)
def test_profile_follows_the_discovery_range(environment, name):
    profile = transport.shipped_profile(environment)
    assert (profile.name, profile.is_file()) == (name, True)


def test_our_own_profile_is_not_taken_for_the_users():
    ours = {transport.VARIABLES[0]: str(transport.shipped_profile({}))}
    assert transport.obstacle(ours) == transport.obstacle({})


def test_profile_of_the_user_is_left_alone(monkeypatch, tmp_path):
    assert "mine.xml" in transport.obstacle({"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"})
    assert "cyclone" in transport.obstacle({"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"})
    monkeypatch.chdir(tmp_path)
    Path("DEFAULT_FASTRTPS_PROFILES.xml").touch()
    assert "working folder" in transport.obstacle({})


def test_profile_takes_effect_and_opens_no_address_beyond_this_host():
    from ros_rig import LIGHT, Rig

    def inspect(environment):
        with Rig() as rig:
            pid = rig.start(*LIGHT, env=environment).pid
            rig.wait(lambda: "enhancing" in rig.log)
            sockets = {path.resolve().name for path in Path(f"/proc/{pid}/fd").iterdir()}
            rows = [line.split() for line in Path("/proc/net/udp").read_text().splitlines()[1:]]
            bound = {row[1].split(":")[0] for row in rows if f"socket:[{row[9]}]" in sockets}
            shared_kb = re.search(r"RssShmem:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
            return bound, int(shared_kb[1]) >> 10, rig.log

    if transport.obstacle({}):
        pytest.skip(transport.obstacle({}))
    plain = {k: v for k, v in os.environ.items() if k not in transport.VARIABLES}
    ours, our_mb, log = inspect(plain)
    stock, stock_mb, _ = inspect(plain | {"FASTDDS_BUILTIN_TRANSPORTS": "DEFAULT"})
    assert re.search("using the shared-memory profile .*localhost", log)
    assert "PROFILES_FILE" not in log  # as in Kilted's warning about the old name
    assert stock_mb < 32 <= our_mb
    assert ours - {"0100007F"} <= stock  # 127.0.0.1

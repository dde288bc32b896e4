"""All that the launch file decides. It and the manual repeat the settings, and must agree."""

import re
import runpy
import shutil
import subprocess
from dataclasses import fields
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from mfgan_ros.enhancer import EnhancerSettings
from mfgan_ros.live.settings import LiveSettings

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs" / "node.md").read_text()
SETTINGS = {each.name: each.default for each in fields(EnhancerSettings) + fields(LiveSettings)}
launch = SimpleNamespace(**runpy.run_path(str(ROOT / "launch" / "launch_plan.py")))


def plan(command_line=""):
    return launch.plan(dict(word.split(":=") for word in command_line.split()))


def test_every_parameter_is_a_launch_argument_with_its_real_default():
    defaults = {name: default for name, (default, _) in launch.PARAMETERS.items()}
    assert defaults == SETTINGS | {"use_sim_time": False}


def test_manual_gives_every_parameter_with_its_default():
    rows = re.findall(r"^\| `(\w+)` \| `(.*?)` \|", MANUAL, re.M)
    assert {name: yaml.safe_load(text) for name, text in rows if name in SETTINGS} == SETTINGS


def test_manual_names_every_launch_argument_and_preset():
    names = [*launch.ARGUMENTS, *launch.CAMERAS, *launch.CONSUMERS]
    assert [name for name in names if f"`{name}`" not in MANUAL] == []


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="no systemd")
def test_systemd_accepts_the_unit_in_the_manual(tmp_path):
    (unit := tmp_path / "mfgan.service").write_text(re.search(r"```ini\n(.*?)```", MANUAL, re.S)[1])
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (done.returncode, "mfgan.service" in done.stderr) == (0, False), done.stderr


def test_without_arguments_nothing_is_remapped_or_set():
    assert plan() == ("mfgan", "", "info", False, [], [], [], {}, [])


def test_name_namespace_and_log_level_are_passed_on():
    given = "name:=front namespace:=/rover log_level:=warn respawn:=True"
    assert plan(given)[:4] == ("front", "/rover", "warn", True)


def test_camera_info_lies_beside_each_image_unless_it_is_named():
    assert dict(plan("left:=/l/image/compressed right:=/r/image right_info:=/info").inputs) == {
        "left/image": "/l/image/compressed",
        "left/camera_info": "/l/camera_info",
        "right/image": "/r/image",
        "right/camera_info": "/info",
    }


def test_eyes_in_one_folder_do_not_share_a_camera_info():
    assert dict(plan("left_output:=slam/left right_output:=slam/right").outputs) == {
        "enhanced/left/image": "slam/left",
        "enhanced/right/image": "slam/right",
    }


def test_topic_that_is_named_overrides_a_preset():
    done = plan("camera:=realsense left:=/own/image consumer:=rtabmap right_output:=/own/out")
    topics = dict(done.inputs + done.outputs)
    assert (topics["left/image"], topics["enhanced/right/image"]) == ("/own/image", "/own/out")
    assert topics["right/image"] == "/camera/camera/infra2/image_rect_raw"
    assert topics["enhanced/left/camera_info"] == "left/camera_info"


def test_unknown_preset_lists_the_known():
    with pytest.raises(ValueError, match="zedd is not one of zed, zed_legacy, realsense, basler"):
        plan("camera:=zedd")


@pytest.mark.parametrize(
    ("arguments", "rig"),
    [
        ("", "mono"),
        ("left:=/cam/image", "mono"),
        ("left:=/l/image right:=/r/image", None),
        ("camera:=zed", None),
        ("rig:=side_by_side", "side_by_side"),
    ],
)
def test_dso_gets_the_steady_left_image_and_needs_no_right_eye(arguments, rig):
    arguments += " consumer:=dso"
    assert plan(arguments).outputs == [("enhanced/left/image", "image")]
    assert plan(arguments).parameters == {"look": "steady"} | ({"rig": rig} if rig else {})


def test_arguments_override_the_file_which_overrides_the_consumer(tmp_path):
    (file := tmp_path / "own.yaml").write_text("mfgan:\n  ros__parameters:\n    look: corners")
    done = plan(f"consumer:=dso params_file:={file} threads:=0 model:=1")
    assert done.params_files == [file]
    assert done.parameters == {"rig": "mono", "model": "1", "threads": 0}
    with pytest.raises(FileNotFoundError):
        plan(f"params_file:={tmp_path / 'absent.yaml'}")


def test_player_waits_for_the_node_and_shares_its_rig_and_clock():
    assert plan("recording:=bag").play == ["bag", "--wait-for-node"]
    assert plan("recording:=night.MP4").play[2:] == ["--rig=mono"]
    given = {"recording": "a.mp4", "rig": "side_by_side", "use_sim_time": "true"}
    options = launch.plan(given | {"play_options": "--models 'a folder'"}).play[2:]
    assert options == ["--rig=side_by_side", "--clock", "--models", "a folder"]

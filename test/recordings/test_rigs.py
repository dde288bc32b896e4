import shutil
from dataclasses import replace

import made_recordings as made
import numpy as np
import pytest
from commands import run
from made_enhancers import shared_enhancer, sharing_the_enhancer  # noqa: F401

from mfgan_ros.errors import MfganError
from mfgan_ros.recordings import open_recording
from mfgan_ros.recordings.bags.converting import write_bag
from mfgan_ros.recordings.calibration_yaml import write_calibration
from mfgan_ros.recordings.rendered import RenderedDrive

SIDE_BY_SIDE = "--rig=side_by_side"


def pixels(path, **options):
    return [frame[2:] for frame in made.contents(open_recording(path, **options))[0]]


def one_topic(folder, eyes=1, **options):
    return made.bag(
        folder, topics=["/cam/image"], images=lambda i, _: made.stream(eyes)[i], **options
    )


def lossless_video(folder, eyes=1):
    return made.video(folder / "drive.mkv", made.stream(eyes), codec="ffv1", pixels="gray")


@pytest.mark.parametrize("make", [*made.LAYOUTS, made.tum_vi, made.bag])
def test_mono_reads_and_writes_the_left_eye_of_any_layout(make, tmp_path):
    root, out = make(tmp_path / "in"), tmp_path / "out"
    stereo, mono = open_recording(root), open_recording(root, rig="mono")
    assert (stereo.rig, mono.rig) == ("stereo", "mono")
    assert made.contents(mono)[::2] == made.contents(stereo.left_only())[::2]
    if stereo.calibration:
        assert mono.calibration.right is None
        np.testing.assert_array_equal(mono.calibration.left.k, stereo.calibration.left.k)
    assert run("darken", root, out, "--rig=mono") == 0
    dark = open_recording(out, rig="mono" if make is made.bag else "")  # its right topic stays
    assert dark.rig == "mono" and len(dark) == made.COUNT
    assert made.contents(dark)[1:] == made.contents(mono)[1:]
    assert made.contents(dark)[0] != made.contents(mono)[0]


@pytest.mark.parametrize("make", [made.frames, one_topic, lossless_video])
def test_one_image_stream_is_mono_unless_told_otherwise(make, tmp_path):
    path = make(tmp_path / "in")
    assert pixels(path) == [(image.tobytes(),) for image in made.stream()]
    assert run("convert", path, tmp_path / "bag") == 0
    assert made.contents(open_recording(tmp_path / "bag")) == made.contents(open_recording(path))
    with pytest.raises(MfganError, match=r"not stereo|one image stream"):
        open_recording(path, rig="stereo")


@pytest.mark.parametrize("make", [made.frames, one_topic])
@pytest.mark.usefixtures("sharing_the_enhancer")
def test_one_camera_is_enhanced_as_the_python_api_does_it(make, tmp_path):
    assert run("enhance", make(tmp_path / "in"), tmp_path / "out") == 0
    enhancer = shared_enhancer()
    expected = [(enhancer.frame(image, n / 10).tobytes(),) for n, image in enumerate(made.stream())]
    assert pixels(tmp_path / "out") == expected


@pytest.mark.parametrize("command", ["enhance", "darken", "convert"])
def test_side_by_side_gives_exactly_the_pixels_of_its_halves_as_stereo(command, tmp_path):
    assert run(command, made.plain(tmp_path / "stereo"), tmp_path / "expected") == 0
    expected = pixels(tmp_path / "expected")
    for make in made.frames, one_topic:
        out = tmp_path / f"{make.__name__}_out"
        assert run(command, make(tmp_path / make.__name__, eyes=2), out, SIDE_BY_SIDE) == 0
        assert pixels(out, rig="side_by_side") == expected


def test_a_side_by_side_video_is_split_and_comes_out_whole(tmp_path):
    path = lossless_video(tmp_path, eyes=2)
    assert pixels(path, rig="side_by_side") == pixels(made.plain(tmp_path / "stereo"))
    assert run("darken", path, tmp_path / "out.mp4", SIDE_BY_SIDE, "--crop=8") == 0
    assert next(open_recording(tmp_path / "out.mp4").frames()).left.shape == (40, 128, 3)


def test_the_halves_keep_their_calibration_in_a_bag(tmp_path):
    root = made.frames(tmp_path / "in", eyes=2)
    assert run("convert", root, tmp_path / "bag", SIDE_BY_SIDE) == 0
    assert run("darken", tmp_path / "bag", tmp_path / "dark", SIDE_BY_SIDE, "--crop=8") == 0
    expected = open_recording(made.plain(tmp_path / "stereo"), crop=8)
    found = open_recording(tmp_path / "dark", rig="side_by_side")
    assert made.contents(found)[1] == made.contents(expected)[1]


def test_a_folder_that_is_calibrated_for_halves_asks_for_the_rig(tmp_path):
    with pytest.raises(MfganError, match="for 64x48; is the rig side_by_side"):
        pixels(made.frames(tmp_path, eyes=2))


def test_a_frame_without_equal_halves_is_named(tmp_path):
    made.put(tmp_path / "1.png", made.picture(0)[:, :63])
    with pytest.raises(MfganError, match=r"1\.png: a 63x48 frame has no equal halves"):
        pixels(tmp_path, rig="side_by_side")


def test_left_names_one_of_several_cameras(tmp_path):
    bag, folder = (
        made.bag(tmp_path, topics=["/front/image", "/rear/image"]),
        made.plain(tmp_path / "in"),
    )
    with pytest.raises(MfganError, match="--rig mono --left"):
        open_recording(bag)
    second = [(made.picture(i, 1).tobytes(),) for i in range(made.COUNT)]
    assert pixels(bag, rig="mono", left="/rear/image") == second
    assert pixels(folder, rig="mono", left="right") == second
    assert open_recording(folder, rig="mono", left="right").calibration is None
    for options in {"left": "left"}, {"left": "left", "right": "right", "rig": "mono"}:
        with pytest.raises(MfganError, match="--right"):
            open_recording(folder, **options)


def test_an_empty_or_lone_right_folder_is_no_single_camera(tmp_path):
    shutil.rmtree(made.plain(tmp_path) / "right")
    assert open_recording(tmp_path).rig == "mono"
    (tmp_path / "right").mkdir()
    with pytest.raises(MfganError, match="not stereo"):
        open_recording(tmp_path)
    (tmp_path / "left").replace(tmp_path / "right")
    with pytest.raises(MfganError, match="not stereo"):
        open_recording(tmp_path)


def test_a_stray_picture_among_one_cameras_frames_is_left_out_by_name(tmp_path, caplog):
    expected = pixels(made.frames(tmp_path))
    made.put(tmp_path / "preview.png", made.picture(9))
    assert pixels(tmp_path) == expected and "preview.png" in caplog.text


def test_the_unused_right_eye_shows_that_the_left_is_rectified(tmp_path):
    street = RenderedDrive(480, 270, length=1).recording()
    rig, pair = made.verged(street, -0.1, is_raw=False)
    rig = replace(rig, left=replace(rig.left, d=rig.right.d))
    write_calibration(tmp_path, rig)
    for eye, image in zip(made.EYES, pair, strict=True):
        made.put(tmp_path / eye / "0.png", image)
    write_bag(replace(street.mapped(lambda *_: pair), calibration=rig), tmp_path / "one.mcap")
    for path in tmp_path, tmp_path / "one.mcap":
        assert open_recording(path, rig="mono").calibration.is_rectified


@pytest.mark.parametrize(
    ("path", "count"),
    [("tartanair", 2), ("rosbags/ros2_images_db3", 3), ("rosbags/ros1_fiducials", 1)],
)
def test_real_files_of_one_camera_are_read(path, count, data):
    frames = open_recording(data / "formats" / path).frames()
    assert [frame.right for frame in frames] == [None] * count

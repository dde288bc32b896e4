import av
import cv2
import made_recordings as made
import numpy as np
import pytest
from commands import run

from benchmarks.video import matches
from mfgan_ros.errors import MfganError
from mfgan_ros.model.files import LIGHT_MODEL
from mfgan_ros.recordings import InputOptions, open_recording
from mfgan_ros.recordings.layouts import open_source

SUFFIXES = ".mp4", ".mkv", ".avi"
UNEVEN_MS = [0, 33, 70, 100, 400, 433, 1466, 1500]
LOSSLESS = {"codec": "ffv1", "pixels": "gray"}


def scene(count, height=48, width=64):
    """Smooth, and unlike itself when turned, mirrored or a frame later."""
    coarse = np.random.default_rng(0).integers(60, 200, (count, 3, 4, 1), np.uint8)
    return [cv2.resize(np.uint8(each + np.arange(0, 60, 20)), (width, height)) for each in coarse]


def copied(source, name, **options):
    output = source.with_name(name)
    open_source(source, InputOptions(**options)).rewrite(lambda recording: recording, output)
    return output


def images(path, **options):
    return np.array([frame.left for frame in open_recording(path, **options).frames()], float)


def times_s(path):
    """As a player finds them."""
    with av.open(str(path)) as file:
        return [frame.time for frame in file.decode(video=0)]


@pytest.mark.parametrize("source", SUFFIXES)
@pytest.mark.parametrize("target", SUFFIXES)
def test_uneven_frame_times_are_kept(source, target, tmp_path):
    path = made.video(tmp_path / f"in{source}", scene(8), UNEVEN_MS, codec="mpeg4")
    output = copied(path, f"out{target}")
    for each in path, output:
        stamps = [frame.stamp_ns for frame in open_recording(each).frames()]
        assert stamps == [ms * 10**6 for ms in UNEVEN_MS]
    assert times_s(output) == pytest.approx(np.divide(UNEVEN_MS, 1000))
    assert np.abs(images(output) - images(path)).mean() < 2
    assert np.abs(images(path) - scene(8)).mean() < 4


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_start_and_end_select_among_frames_that_are_stored_out_of_order(suffix, tmp_path):
    moving = [np.roll(scene(1)[0], n, axis=1) for n in range(30)]
    path = made.video(tmp_path / f"in{suffix}", moving + scene(30))
    whole = images(path)
    assert np.abs(whole - (moving + scene(30))).mean(axis=(1, 2, 3)).max() < 6
    for first in 3, 29, 47:
        cut = {"start": first / 10, "end": (first + 4) / 10}
        np.testing.assert_array_equal(images(path, **cut), whole[first : first + 4])
    assert times_s(copied(path, "out.mp4", **cut)) == pytest.approx([4.7, 4.8, 4.9, 5.0])
    assert times_s(copied(path, "out.avi", **cut)) == pytest.approx([0, 0.1, 0.2, 0.3])


@pytest.mark.parametrize("target", SUFFIXES)
@pytest.mark.parametrize(
    ("turn", "upright"),
    [
        ({"degrees": 90}, np.rot90),
        ({"degrees": 180}, lambda image: np.rot90(image, 2)),
        ({"degrees": -90}, lambda image: np.rot90(image, -1)),
        ({"degrees": 0, "hflip": True}, np.fliplr),
    ],
)
def test_frames_are_read_upright_and_the_rotation_is_kept(turn, upright, target, tmp_path):
    path = made.video(tmp_path / "in.mp4", scene(3), turn=turn)
    output = copied(path, f"out{target}")
    for each in path, output:
        assert np.abs(images(each) - list(map(upright, scene(3)))).mean() < 4
    with av.open(str(path)) as before, av.open(str(output)) as after:
        old, new = (next(file.decode(video=0)).rotation for file in (before, after))
    assert new == (0 if target == ".avi" else old)
    if "hflip" not in turn:  # OpenCV turns frames by itself
        seen = cv2.VideoCapture(str(output)).read()[1]
        assert np.abs(images(path)[0] - seen).mean() < 4


def test_all_grey_levels_and_odd_sizes_come_through(tmp_path):
    ramp = [np.full((33, 47), level, np.uint8) for level in (0, 1, 2, 3, 128, 254, 255)]
    path = made.video(tmp_path / "in.mkv", ramp, **LOSSLESS)
    np.testing.assert_array_equal(images(path), ramp)
    assert np.abs(images(copied(path, "out.mp4"))[..., 1] - ramp).mean() < 0.3


def test_more_than_8_bits_are_read_and_can_be_enhanced(tmp_path):
    deep = [image.astype(np.uint16) * 7 for image in made.stream()]
    path = made.video(tmp_path / "in.mkv", deep, codec="ffv1", pixels="gray16le")
    np.testing.assert_array_equal(images(path), deep)
    assert run("enhance", path, tmp_path / "out.mp4", "--model", LIGHT_MODEL) == 0
    assert len(times_s(tmp_path / "out.mp4")) == made.COUNT


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("in.mp4", {}),
        ("in.mp4", {"movflags": "faststart"}),
        ("in.mkv", {}),
        ("in.avi", {}),
        ("in.avi", {"codec": "mjpeg", "pixels": "yuvj420p"}),
    ],
)
def test_no_cut_loses_a_frame_without_an_error_that_names_the_file(name, settings, tmp_path):
    path = made.video(tmp_path / name, made.stream(count=12), **settings)
    data, whole, refused = path.read_bytes(), images(path), 0
    with av.open(str(path)) as file:
        between_frames = [packet.pos for packet in file.demux() if packet.size]
    for size in *range(0, len(data), len(data) // 40), *between_frames:
        path.write_bytes(data[:size])
        try:
            np.testing.assert_array_equal(images(path), whole)  # only an index is lost
        except MfganError as error:
            assert str(error).startswith(f"{path} is damaged or cut short")
            refused += 1
    assert refused > 45


def test_damage_within_a_file_is_timed(tmp_path):
    path = made.video(tmp_path / "in.mp4", made.stream(count=12))
    with av.open(str(path)) as file:
        packet = list(file.demux())[6]
    data = bytearray(path.read_bytes())
    data[packet.pos + 20 : packet.pos + packet.size] = bytes(packet.size - 20)
    path.write_bytes(data)
    with pytest.raises(MfganError, match=r"in\.mp4 is damaged"):
        images(path)


def test_files_that_hold_no_video_are_called_unsupported(tmp_path):
    (tmp_path / "notes.mp4").write_text("These are no frames at all.")
    (tmp_path / "film.wmv").write_bytes(bytes(100))
    with av.open(str(tmp_path / "sound.mkv"), "w") as file:
        track = file.add_stream("pcm_s16le", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), "s16", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        file.mux(track.encode(silence) + track.encode(None))
    for name in "notes.mp4", "film.wmv", "sound.mkv":
        with pytest.raises(MfganError, match=f"{name} is not (a )?supported"):
            open_recording(tmp_path / name)


def test_a_name_may_look_like_an_address(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made.video(tmp_path / "night:1.MP4")
    assert run("darken", "night:1.MP4", "dark:1.MKV") == 0
    assert len(open_recording("dark:1.MKV")) == made.COUNT


def test_the_calibration_lies_beside_the_video(tmp_path, caplog):
    path = made.video(tmp_path / "in.mkv", made.stream(eyes=2), **LOSSLESS)
    made.put_calibration(tmp_path)
    assert open_recording(path, rig="side_by_side").calibration.baseline_m == 0.5
    assert open_recording(path).calibration is None
    assert "is 128x48 but the calibration is for 64x48" in caplog.text


def test_frames_are_written_while_they_are_read(tmp_path):
    """So memory is flat."""
    noise = np.random.default_rng(0).integers(0, 256, (300, 96, 128), np.uint8)
    path, sizes = made.video(tmp_path / "in.mkv", noise, **LOSSLESS), []

    def watching(image):
        sizes.append(sum(file.stat().st_size for file in tmp_path.glob("out.mp4")))
        return image

    source = open_source(path, InputOptions())
    source.rewrite(lambda recording: recording.each_eye(watching), tmp_path / "out.mp4")
    assert sizes[-1] > 0.6 * (tmp_path / "out.mp4").stat().st_size


def test_a_real_video_comes_out_with_each_of_its_frames_at_its_time(data, tmp_path):
    """Its edit list hides 39 more."""
    source, output = data / "test/night_video/highway.mp4", tmp_path / "out.mp4"
    assert run("enhance", source, output, "--model", LIGHT_MODEL, "--crop", 328) == 0
    assert len(times_s(output)) == 1079 and times_s(output) == times_s(source)


def test_the_default_quality_keeps_95_percent_of_the_true_matches(data):
    lossless, stored = matches(data / "test/robotcar_night_clip", gap=1, suffixes=(".mp4",))
    assert stored > 0.95 * lossless > 100

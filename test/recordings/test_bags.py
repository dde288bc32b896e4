import sqlite3
from contextlib import closing

import cv2
import made_recordings as made
import numpy as np
import pytest
import yaml
from made_enhancers import shared_enhancer, sharing_the_enhancer  # noqa: F401
from rosbags import rosbag2
from rosbags.highlevel import AnyReader

from mfgan_ros.cli import main
from mfgan_ros.errors import MfganError
from mfgan_ros.recordings import InputOptions, open_recording
from mfgan_ros.recordings.bags import rewriting
from mfgan_ros.recordings.bags.reading import Bag
from mfgan_ros.recordings.bags.topics import camera_topics
from mfgan_ros.recordings.bags.writing import bag_writer
from mfgan_ros.recordings.darkened import darkened

pytestmark = pytest.mark.usefixtures("sharing_the_enhancer")
every_kind = pytest.mark.parametrize("kind", [".bag", ".db3", ".mcap"])
COMPRESSED = "/cam/left/image_raw/compressed", "/cam/right/image_raw/compressed"


def rewritten(source, *options, command="darken"):
    """`darken` takes the same path as `enhance`, and has no model to load."""
    output = source.with_name("out" + source.suffix)
    assert main([command, str(source), str(output), *options]) == 0
    return output


def without_pixels(messages):
    return [message[:4] if "Image" in message[1] else message for message in messages]


@every_kind
@pytest.mark.parametrize("extra", [{}, {"topics": COMPRESSED}])
def test_only_the_images_of_a_bag_change(kind, extra, tmp_path):
    source = made.bag(tmp_path, kind, **extra)
    output = rewritten(source, command="enhance")
    assert without_pixels(made.bag_contents(output)) == without_pixels(made.bag_contents(source))
    assert output.is_file() if kind == ".bag" else any(output.glob(f"*{kind}"))
    night, enhanced = open_recording(source), open_recording(output)
    np.testing.assert_array_equal(next(night.frames()).right, made.picture(0, 1))
    assert made.contents(enhanced) == made.contents(night.enhanced(shared_enhancer))
    assert made.contents(enhanced) != made.contents(night)


@every_kind
def test_an_image_without_a_partner_is_changed_too_and_counted(kind, tmp_path, caplog):
    source = made.bag(tmp_path, kind, skip=[(1, 1), (4, 1)])
    before, after = (
        [message for message in made.bag_contents(path) if message[0] == "/cam/left/image_raw"]
        for path in (source, rewritten(source))
    )
    assert [a == b for a, b in zip(before, after, strict=True)] == [False] * 5
    assert "without a partner, each taken alone: 2" in caplog.text


@pytest.mark.parametrize(
    ("count", "stamp_ms", "warnings"),
    [
        (20, lambda i, eye: 100 * i + eye * (4 + 16 * (i % 2)), ["up to 20.0 ms apart"]),
        (2, lambda i, eye: 100 * i + eye * 20, ["up to 20.0 ms apart"]),
        (20, lambda i, eye: 100 * i + (i == 9) * 86_400_000, []),
    ],
    ids=["skew", "short and skewed", "a day ahead"],
)
def test_odd_stamps_leave_no_raw_image(count, stamp_ms, warnings, tmp_path, caplog):
    source = made.bag(tmp_path, count=count, stamp=lambda *image: stamp_ms(*image) * 10**6)
    output = rewritten(source, command="enhance")
    logged = [record.message for record in caplog.records if record.levelname == "WARNING"]
    assert all(part in text for part, text in zip(warnings, logged, strict=True))
    for before, after in zip(*map(made.bag_contents, (source, output)), strict=True):
        assert (before == after) == ("Image" not in before[1])
    night, enhanced = open_recording(source), open_recording(output)
    assert len(list(enhanced.frames())) == count
    assert made.contents(enhanced) == made.contents(night.enhanced(shared_enhancer))


@pytest.mark.parametrize("channels", [1, 3])
def test_a_jpeg_bag_stays_jpeg(channels, tmp_path):
    def smooth(*image):
        return cv2.merge([cv2.blur(made.picture(*image), (5, 5)) * n for n in (1, 2, 3)[:channels]])

    source = made.bag(tmp_path, topics=COMPRESSED, codec="jpeg", images=smooth)
    output, night = rewritten(source, "--darkness=2"), darkened(open_recording(source), 2)
    bag = Bag(output)
    for message in map(bag.message, bag.records(bag.of_type("sensor_msgs/msg/CompressedImage"))):
        assert "jpeg compressed" in message.format and bytes(message.data[:2]) == b"\xff\xd8"
    for found, expected in zip(open_recording(output).frames(), night.frames(), strict=True):
        assert np.abs(np.array(found.eyes, float) - expected.eyes).mean() < 5


def test_a_db3_bag_has_pages_that_suit_images_and_may_lie_at_any_path(tmp_path):
    output = rewritten(made.bag(tmp_path, ".db3"))
    with closing(sqlite3.connect(output / "out.db3")) as database:
        assert database.execute("PRAGMA page_size").fetchone() == (16384,)
    assert len(list(open_recording(output.rename(tmp_path / "run #2")).frames())) == made.COUNT


def test_nothing_is_lost_when_messages_pile_up_behind_an_image(tmp_path, monkeypatch):
    monkeypatch.setattr(rewriting, "HELD_BYTES", 1000)
    source = made.bag(tmp_path, skip=[(i, 1) for i in range(3, 20)], count=30)
    after = made.bag_contents(rewritten(source))
    assert without_pixels(after) == without_pixels(made.bag_contents(source))


@every_kind
def test_a_cut_keeps_latched_messages_and_a_crop_reaches_camera_info(kind, tmp_path):
    source = made.bag(tmp_path, kind, skip=[(3, 0)])
    output = rewritten(source, "--start", "0.1", "--end", "0.4", "--crop", "8")
    messages, recording = made.bag_contents(output), open_recording(output)
    assert messages[0][0] == "/robot_description"
    assert [frame.left.shape for frame in recording.frames()] == [(40, 64)] * 2
    assert recording.calibration.size == (64, 40)
    assert all(len(message[4]) < 64 * 44 for message in messages)


@pytest.fixture
def humble_bag(tmp_path):
    """It has neither definitions nor hashes of its types."""
    source = made.bag(tmp_path, ".db3")
    with closing(sqlite3.connect(source / "drive.db3")) as database:
        database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version=3")
    metadata = yaml.safe_load((source / "metadata.yaml").read_text())
    for topic in metadata["rosbag2_bagfile_information"]["topics_with_message_count"]:
        del topic["topic_metadata"]["type_description_hash"]
    made.put(source / "metadata.yaml", yaml.safe_dump(metadata))
    return source


def test_a_humble_bag_keeps_its_own_types(humble_bag):
    after = made.bag_contents(rewritten(humble_bag))
    assert without_pixels(after) == without_pixels(made.bag_contents(humble_bag))


def test_a_humble_bag_written_as_mcap_describes_its_standard_types(humble_bag, tmp_path):
    assert main(["darken", str(humble_bag), str(tmp_path / "out.mcap")]) == 0
    with AnyReader([tmp_path / "out.mcap"]) as reader:  # decodes by the bag's own definitions
        connection, _, data = next(
            reader.messages(reader.topics["/cam/left/image_raw"].connections)
        )
        assert reader.deserialize(data, connection.msgtype).width == made.WIDTH


@pytest.mark.parametrize(
    ("kind", "zstd"), [(".db3", "FILE"), (".db3", "MESSAGE"), (".mcap", "STORAGE")]
)
def test_a_compressed_bag_is_opened_once_and_keeps_its_custom_data(
    kind, zstd, tmp_path, monkeypatch
):
    source, opened = made.bag(tmp_path, kind, zstd=zstd), []
    real_open = rosbag2.Reader.open
    with monkeypatch.context() as patch:
        patch.setattr(rosbag2.Reader, "open", lambda self: opened.append(real_open(self)))
        output = rewritten(source)
    assert len(opened) == 1
    assert without_pixels(made.bag_contents(output)) == without_pixels(made.bag_contents(source))
    assert Bag(output).custom_data == {"weather": "rain"}


@every_kind
def test_two_readings_of_a_bag_do_not_disturb_each_other(kind, tmp_path):
    recording = open_recording(made.bag(tmp_path, kind, count=20))
    for index, frames in enumerate(zip(recording.frames(), recording.frames(), strict=True)):
        for frame in frames:
            np.testing.assert_array_equal(frame.left, made.picture(index))
    assert index == 19


def test_a_bags_file_or_parent_or_upper_case_suffix_changes_nothing(tmp_path):
    source = made.bag(tmp_path / "parent")
    expected = made.contents(open_recording(source))
    for path in (tmp_path, source / "drive.mcap", source / "metadata.yaml"):
        assert made.contents(open_recording(path)) == expected
    bare = (source / "drive.mcap").rename(tmp_path / "DRIVE.MCAP")
    assert made.contents(open_recording(bare)) == expected


@every_kind
@pytest.mark.parametrize("share", [0, 0.5, 0.95])
def test_a_truncated_bag_is_called_so(kind, share, tmp_path):
    source = made.bag(tmp_path, kind)
    file = next(path for path in tmp_path.rglob(f"*{kind}") if path.is_file())
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * share)])
    with pytest.raises(MfganError, match="cut short"):
        list(open_recording(source).frames())


@pytest.mark.parametrize(
    ("stamp", "cause"),
    [
        (lambda i, eye: 0, "repeat"),
        (lambda i, eye: (2 * i + eye) * 10**8, "50 ms or about half a frame"),
    ],
)
def test_stamps_that_cannot_pair_are_named(stamp, cause, tmp_path):
    with pytest.raises(MfganError, match=cause):
        list(open_recording(made.bag(tmp_path, stamp=stamp)).frames())


def test_several_pairs_are_listed_and_left_and_right_choose(tmp_path):
    topics = [f"/cam/{eye}/image_{kind}" for kind in ("raw", "rect") for eye in made.EYES]
    source = made.bag(tmp_path, topics=topics)
    with pytest.raises(MfganError, match=f"--left {topics[2]} --right {topics[3]}"):
        open_recording(source)
    assert not open_recording(source, left=topics[0], right=topics[1]).calibration.is_rectified
    assert open_recording(source, left=topics[2][1:], right=topics[3]).calibration.is_rectified


@pytest.mark.parametrize(
    "pair",
    [
        ("/cam0/image_raw", "/cam1/image_raw"),
        ("/camera/infra1/image_rect_raw", "/camera/infra2/image_rect_raw"),
        ("/zed/left/image_rect_color", "/zed/right/image_rect_color"),
        ("/kitti/camera_gray_left/image_raw", "/kitti/camera_gray_right/image_raw"),
        ("/visual_slam/image_0", "/visual_slam/image_1"),
    ],
)
def test_the_drivers_topics_are_found_among_others(pair):
    others = ["/rgb/image_raw", "/left/depth", "/right/depth"]
    assert camera_topics("bag", [*others, *pair], InputOptions()) == pair


@pytest.mark.parametrize("name", ["raw.bag", "compressed.bag"])
def test_bags_that_others_wrote_are_copied_faithfully(name, data, tmp_path):
    source = data / "formats/rosbags/ros1_ctu" / name
    bag = Bag(source)
    with bag_writer(tmp_path / name, ".bag", bag.connections, {}) as write:
        for record in bag.records(bag.connections):
            write(record)
    assert made.bag_contents(tmp_path / name) == made.bag_contents(source)


@pytest.mark.parametrize("kind", [".db3", ".mcap"])
def test_a_split_bag_is_timed_by_its_messages_not_its_metadata(kind, tmp_path):
    source = made.bag(tmp_path / "split", kind, count=10)
    whole, files = Bag(made.bag(tmp_path / "whole", kind, count=10)), []
    middle = made.EPOCH_NS + 5 * made.PERIOD_NS
    for n, (start, stop) in enumerate([(None, middle), (middle, None)]):
        files.append(source / f"drive_{n}{kind}")
        with bag_writer(tmp_path / files[n].name, kind, whole.connections, {}) as write:
            for record in whole.records(whole.connections, start, stop):
                write(record)
        (tmp_path / files[n].name).rename(files[n])
    (source / f"drive{kind}").unlink()
    metadata = yaml.safe_load((source / "metadata.yaml").read_text())
    metadata["rosbag2_bagfile_information"] |= {
        "relative_file_paths": [file.name for file in reversed(files)],
        "starting_time": {"nanoseconds_since_epoch": middle},
        "duration": {"nanoseconds": 4 * made.PERIOD_NS},
    }
    made.put(source / "metadata.yaml", yaml.safe_dump(metadata))
    for cut in {}, {"start": 0.2, "end": 0.7}, {"start": 0.8}:
        found, expected = (open_recording(path, **cut) for path in (source, whole.path))
        assert (len(found), made.contents(found)) == (len(expected), made.contents(expected))

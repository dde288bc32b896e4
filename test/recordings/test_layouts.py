import codecs
import re
import shutil
from dataclasses import replace
from decimal import Decimal

import made_recordings as made
import numpy as np
import pytest
from commands import run
from row_matches import matched_cells

from mfgan_ros.errors import MfganError
from mfgan_ros.recordings import StereoCalibration, open_recording
from mfgan_ros.recordings.bags.converting import write_bag
from mfgan_ros.recordings.calibration_yaml import write_calibration
from mfgan_ros.recordings.kitti import write_kitti
from mfgan_ros.recordings.rendered import RenderedDrive

every_layout = pytest.mark.parametrize("make", made.LAYOUTS)


def read(path, **options):
    return made.contents(open_recording(path, **options))


@every_layout
def test_the_truth_is_the_cameras_and_moves_a_metre_forward_each_frame(make, tmp_path):
    recording = open_recording(make(tmp_path))
    stamps = np.array([frame.stamp_ns for frame in recording.frames()])
    truth, covered = recording.truth.at(stamps)
    assert len(recording) == covered.sum() == made.COUNT
    steps = np.linalg.inv(truth.poses[:-1]) @ truth.poses[1:]
    np.testing.assert_allclose(steps[:, :3, 3], [[0, 0, 1]] * 4, atol=1e-5)


@pytest.mark.parametrize(
    ("make", "baseline_m", "second_stamp_ns"),
    [
        (made.plain, 0.5, 100_000_000),
        (made.kitti, 0.5, 104_000_000),
        (made.kitti_raw, 0.5, 1_317_042_145_161_661_696),
        (made.euroc, 0.5, made.EPOCH_NS + 100_000_001),
        (made.tartanair, 0.25, 100_000_000),
        (made.tsukuba, 0.1, 100_000_000),
        (made.tsukuba_flat, 0.1, 100_000_000),
    ],
)
def test_frames_come_in_order_with_exact_stamps(make, baseline_m, second_stamp_ns, tmp_path):
    recording = open_recording(make(tmp_path))
    frames = list(recording.frames())
    assert recording.calibration.baseline_m == pytest.approx(baseline_m)
    assert frames[1].stamp_ns == second_stamp_ns
    for index, frame in enumerate(frames):
        for eye in (0, 1):
            np.testing.assert_array_equal(frame[eye][:, : made.WIDTH], made.picture(index, eye))


@every_layout
def test_a_parent_or_child_folder_changes_nothing(make, tmp_path, monkeypatch):
    root = make(tmp_path / "download")
    expected, images = read(root), next(root.rglob("*.png")).parent
    for path in (f"{root}/", root.parent, tmp_path, images, images.parent):
        assert read(path) == expected
    monkeypatch.chdir(images)
    assert read(".") == expected


@every_layout
def test_files_as_users_save_them_change_nothing(make, tmp_path):
    root = make(tmp_path)
    expected = read(root)
    for path in [path for path in tmp_path.rglob("*") if path.is_file()]:
        if path.suffix == ".png":
            unpadded = re.sub(r"(?<!\d)0+(?=\d)", "", path.stem) if "1" in path.stem else path.stem
            path.rename(path.with_name(f"{unpadded}.PNG"))
            (path.parent / f"._{path.name}").write_bytes(b"a resource fork")
            (path.parent / "Thumbs.db").write_bytes(b"")
        else:
            lines = path.read_bytes().replace(b"\n", b"\r\n\r\n")
            path.write_bytes(codecs.BOM_UTF8 + lines + b"\r\n")
    made.put(next(root.rglob("*.PNG")).with_name("preview 1.png"), made.picture(0))
    assert read(root) == expected


@every_layout
def test_start_end_and_crop_select_frames_and_adjust_the_calibration(make, tmp_path):
    root = make(tmp_path)
    whole, part = open_recording(root), open_recording(root, start=0.1, end=0.3, crop=8)
    for cut, full in zip(part.frames(), list(whole.frames())[1:3], strict=True):
        assert cut.stamp_ns == full.stamp_ns
        np.testing.assert_array_equal(cut.right, full.right[:40])
    if whole.calibration:
        assert (part.calibration.size[1], part.calibration.cy) == (40, whole.calibration.cy)


@every_layout
def test_a_missing_frame_is_named(make, tmp_path):
    root = make(tmp_path)
    sorted(root.rglob("*.png"))[-2].unlink()
    with pytest.raises(MfganError, match=r"\.png (has no partner|is missing)"):
        open_recording(root)


def test_a_frame_that_both_eyes_lack_does_not_shift_times_or_poses(tmp_path, caplog):
    root = made.kitti(tmp_path)
    frames, _, poses = read(root)
    for path in root.rglob("000002.png"):
        path.unlink()
    assert read(root)[::2] == (frames[:2] + frames[3:], poses[:2] + poses[3:])
    assert "first number 2" in caplog.text


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(
    ("make", "name"), [(made.kitti, "poses/07.txt"), (made.plain, "poses.txt")]
)
def test_an_index_column_does_not_shift_the_truth(make, name, first, tmp_path):
    expected, lines = read(make(tmp_path)), (tmp_path / name).read_text().splitlines()
    made.put(tmp_path / name, [f"{n} {line}" for n, line in enumerate(lines, first)])
    assert read(tmp_path) == expected


@pytest.mark.parametrize("first", [3, 8])
def test_a_plain_folders_poses_may_be_numbered_like_its_files(first, tmp_path):
    root = made.plain(tmp_path)
    expected, lines = read(root)[2], (root / "poses.txt").read_text().splitlines()
    for path in sorted(root.rglob("*.png")):
        path.rename(path.with_stem(f"frame{int(path.stem) - 8 + first}"))
    made.put(root / "poses.txt", [f"{n} {line}" for n, line in enumerate(lines, first)][1:])
    assert read(root)[2] == expected[1:]


def test_poses_of_other_frames_are_refused(tmp_path):
    made.put(made.kitti(tmp_path) / "poses.txt", ["70 1 0 0 0 0 1 0 0 0 0 1 0"])
    with pytest.raises(MfganError, match="no pose for any of the frames 0 to 4"):
        read(tmp_path)


def test_kittis_colour_cameras_sit_beside_the_one_that_the_poses_belong_to(tmp_path):
    root = made.kitti(tmp_path)
    for camera in (0, 1):
        shutil.copytree(root / f"image_{camera}", root / f"image_{camera + 2}")
    colour = open_recording(root, left="image_2", right="image_3")
    assert colour.calibration.right.p[0, 3] == pytest.approx(-25)
    np.testing.assert_allclose(colour.truth.positions[0], [-0.06, 0, 0], atol=1e-12)


def test_kitti_raw_moves_the_truth_from_the_imu_to_the_camera(tmp_path):
    truth = open_recording(made.kitti_raw(tmp_path)).truth
    np.testing.assert_allclose(truth.positions[0], [1.1, 0.06, 0], atol=1e-9)


def test_tsukubas_angles_turn_the_left_camera_up_and_to_the_left(tmp_path):
    root = made.tsukuba(tmp_path)
    made.put(tmp_path / "groundtruth/camera_track.txt", ["0, 100, 0, 30, 90, 0"] * 20)
    pose = open_recording(root).truth.poses[0]
    np.testing.assert_allclose(pose[:3, 2], [-np.sqrt(0.75), -0.5, 0], atol=1e-9)
    np.testing.assert_allclose(pose[:3, 3], [0, -1, -0.05], atol=1e-9)


def test_euroc_leaves_out_images_that_only_one_camera_took(tmp_path, caplog):
    index = made.euroc(tmp_path) / "mav0/cam1/data.csv"
    made.put(index, index.read_text().splitlines()[:-2])
    assert len(open_recording(tmp_path)) == 3
    assert "2 images have no partner" in caplog.text


def test_a_euroc_sequence_that_was_cut_by_deleting_images_is_read(tmp_path, caplog):
    frames = read(made.euroc(tmp_path))[0]
    for path in tmp_path.rglob(f"{frames[-1][0]}.png"):
        path.unlink()
    assert read(tmp_path)[0] == frames[:-1]
    assert "both eyes lack 1" in caplog.text


@pytest.mark.parametrize(
    ("make", "name"), [(made.plain, "right.yaml"), (made.euroc, "mav0/cam1/sensor.yaml")]
)
def test_half_a_calibration_is_none(make, name, tmp_path, caplog):
    (make(tmp_path) / name).unlink()
    assert open_recording(tmp_path).calibration is None
    assert f"{name} is missing" in caplog.text


def test_stills_lie_too_far_apart_to_be_a_video(tmp_path):
    stamps = [frame[0] for frame in read(made.plain(tmp_path), stills=True)[0]]
    assert min(np.diff(stamps)) > 0.5e9
    assert read(tmp_path, rate=20)[0][1][0] == 50_000_000


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("times.txt", "0\n1\n", "2 lines"),
        ("times.txt", "0\n1\n1,5\n2\n3\n", "line 3"),
        ("times.txt", "0\n1\n#REF!\n2\n3\n4\n", "line 3"),
        ("times.txt", "5\n1\n2\n3\n4\n", "no later"),
        ("times.txt", "1e18\n2e18\n3e18\n4e18\n5e18\n", "seconds"),
        ("times.txt", "0\n50\n100\n150\n200\n", "seconds or milliseconds"),
        ("times.txt", "0.1 20\n0.2 21\n0.3 22\n0.4 23\n0.5 24\n", "neither"),
        ("calib.txt", "P0: 1 2 3\n", "12 numbers"),
        ("calib.txt", f"P0: {made.projection(0)}\nP1: {made.projection(25)}\n", "swapped"),
    ],
)
def test_a_bad_side_file_is_refused_with_its_cause(name, text, cause, tmp_path):
    made.put(made.kitti(tmp_path) / name, text)
    with pytest.raises(MfganError, match=cause):
        open_recording(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[1, 0, 0, 0, 1, 0, 0, 0, 1]", "[0, 0, 0, 0, 0, 0, 0, 0, 0]", "no rotation"),
        ("[50, 0, 32, 0, 50", "[0, 0, 32, 0, 0", "no focal length"),
        ("image_width: 64", "image_width: 128", "64x48 and 128x48"),
    ],
)
def test_a_calibration_that_would_rectify_to_nonsense_is_refused(old, new, cause, tmp_path):
    path = made.plain(tmp_path) / "right.yaml"
    made.put(path, path.read_text().replace(old, new))
    with pytest.raises(MfganError, match=cause):
        open_recording(tmp_path)


@pytest.mark.parametrize("model", ["plumb_bob", "equidistant"])
def test_trailing_zeros_of_a_distortion_change_nothing(model, tmp_path):
    camera = replace(open_recording(made.plain(tmp_path)).calibration.left, distortion_model=model)
    short, usual, padded = (
        replace(camera, d=camera.d[:count]).rectify(made.picture(0)) for count in (2, 4, 5)
    )
    assert np.array_equal(short, usual) and np.array_equal(padded, usual)
    assert not np.array_equal(usual, made.picture(0))


def test_tables_saved_by_a_spreadsheet_change_nothing(tmp_path):
    root = made.tsukuba(tmp_path)
    expected, track = read(root), tmp_path / "groundtruth/camera_track.txt"
    rows = [line.replace(".", ",").split(", ") for line in track.read_text().splitlines()]
    made.put(track, [";".join(f'"{cell}"' for cell in row) for row in rows])
    assert read(root) == expected


def test_scenes_whose_frame_numbers_start_anew_are_no_sequence(tmp_path):
    names = [f"{i // 2:06d}_{10 + i % 2}.png" for i in range(made.COUNT)]
    made.put_pairs(*(lambda i, n=n: tmp_path / f"image_{n}" / names[i] for n in (2, 3)))
    with pytest.raises(MfganError, match="anew at 000001_10"):
        open_recording(tmp_path)


def test_several_recordings_are_listed(tmp_path):
    made.plain(tmp_path / "monday")
    made.euroc(tmp_path / "tuesday")
    with pytest.raises(MfganError, match="choose monday, tuesday"):
        open_recording(tmp_path)


def test_an_unrelated_folder_is_not_taken_for_the_recording_around_it(tmp_path):
    (made.plain(tmp_path) / "notes").mkdir()
    with pytest.raises(MfganError, match="no images"):
        open_recording(tmp_path / "notes")


def test_a_kitti_folder_written_here_reads_back_the_same(tmp_path):
    drive = RenderedDrive(96, 64, length=3).recording()
    write_kitti(drive, tmp_path / "out")
    assert read(tmp_path / "out") == made.contents(drive)


def test_real_euroc_images_match_along_rows_once_rectified(data):
    raw = open_recording(data / "formats/euroc")
    before, after = (matched_cells(*next(r.frames())[:2]) for r in (raw, raw.rectified()))
    assert after > 50 and after > 5 * before
    assert raw.calibration.baseline_m == pytest.approx(0.110078, abs=1e-6)


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("robotcar", "no images"),
        ("trajectories", "no images"),
    ],
)
def test_real_files_that_hold_no_images_are_refused(path, reason, data):
    with pytest.raises(MfganError, match=f"^{reason}"):
        open_recording(data / "formats" / path)


@pytest.mark.parametrize("lacking", [["cam0", "cam1"], ["cam1"]])
def test_eurocs_file_names_stand_in_for_its_lists(lacking, tmp_path):
    expected = read(made.euroc(tmp_path))
    for camera in lacking:
        (tmp_path / "mav0" / camera / "data.csv").unlink()
    assert read(tmp_path) == expected


def test_euroc_folders_of_numbered_images_are_paced_by_the_rate(tmp_path):
    made.put_pairs(*(lambda i, n=n: tmp_path / f"cam{n}/data/{i:06d}.png" for n in (0, 1)))
    assert read(tmp_path, rate=20)[0][1][0] == 50_000_000


@pytest.mark.parametrize("make", [made.plain, made.kitti])
@pytest.mark.parametrize("first_ns", [0, 5_000 * 10**9, made.EPOCH_NS])
@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "{ns}"),
        ("", "{us}"),
        ("# t[ms]", "{ms}"),
        ("time", "{s}"),
        ("", "{id:05d} {s}"),
        ("# filename timestamp[s] exposure[ms]", "{id:05d} {s} 19.98"),
        ("id,stamp,exposure", "{ns},{ns},20"),
    ],
)
def test_times_are_read_in_any_unit_and_as_dso_lists_them(make, first_ns, header, line, tmp_path):
    stamps = [first_ns // 10**6 * 10**6 + i * 50_000_000 for i in range(made.COUNT)]
    lines = [
        line.format(id=i, ns=ns, us=ns // 1000, ms=ns // 10**6, s=Decimal(ns) / 10**9)
        for i, ns in enumerate(stamps)
    ]
    made.put(make(tmp_path) / "times.txt", [header, *lines])
    assert [frame[0] for frame in read(tmp_path)[0]] == stamps


def test_times_with_ids_go_to_the_files_of_those_numbers(tmp_path):
    made.put(made.plain(tmp_path) / "times.txt", [f"{n} {n / 2} 5" for n in range(20)])
    assert read(tmp_path)[0][0][0] == 4 * 10**9


@pytest.mark.parametrize("style", ["{} ", "{}.0,", "{:e} "])
def test_an_index_before_tartanairs_poses_changes_nothing_in_or_out(style, tmp_path):
    root = made.tartanair(tmp_path / "in")
    expected, lines = read(root), (root / "pose_left.txt").read_text().splitlines()
    made.put(root / "pose_left.txt", [style.format(n) + line for n, line in enumerate(lines)])
    assert read(root) == expected
    assert run("darken", root, tmp_path / "out", "--start=0.2") == 0
    assert read(tmp_path / "out")[2] == expected[2][2:]


@pytest.mark.parametrize("crop", [0, 8])
def test_tum_vis_camchain_and_motion_capture_are_used_and_kept(crop, tmp_path):
    root, out = made.tum_vi(tmp_path / "in"), tmp_path / "out"
    assert read(root) == read(root / "dso") == read(made.euroc(tmp_path / "euroc"))
    assert run("darken", root, out, f"--crop={crop}") == 0
    assert open_recording(out).calibration.size == (made.WIDTH, made.HEIGHT - crop)
    assert read(out)[2] == read(root)[2]
    assert crop or read(out)[1] == read(root)[1]


def test_a_camchain_without_an_imu_calibrates_but_cannot_turn_the_truth(tmp_path):
    path = made.tum_vi(tmp_path) / "dso/camchain.yaml"
    expected = read(tmp_path)[1]
    made.put(path, [line for line in path.read_text().splitlines() if "T_cam_imu" not in line])
    assert read(tmp_path)[1] == expected
    assert not open_recording(tmp_path).truth.has_orientation
    made.put_pairs(*(lambda i, e=e: tmp_path / f"dso/{e}/{i}.png" for e in made.EYES))
    assert read(tmp_path / "dso")[1] == expected  # as a plain folder's calibration


@pytest.mark.parametrize(
    ("old", "new", "cause"), [("pinhole", "ds", "ds-radtan"), ("cam1:", "cam2:", "has no cam1")]
)
def test_a_camchain_that_cannot_be_used_is_named(old, new, cause, tmp_path, caplog):
    path = made.tum_vi(tmp_path) / "dso/camchain.yaml"
    made.put(path, path.read_text().replace(old, new))
    assert open_recording(tmp_path).calibration is None and cause in caplog.text


@pytest.mark.parametrize(
    ("outer", "place", "inner"),
    [
        (made.euroc, "mav0/bright", made.plain),
        (made.euroc, "mav0/bright", made.euroc),
        (made.euroc, "mav0", made.bag),
        (made.plain, ".", made.euroc),
        (made.robotcar, "stereo/bright", made.plain),
        (made.kitti, "velodyne", made.bag),
    ],
)
def test_of_two_recordings_in_one_another_the_named_one_is_read(outer, place, inner, tmp_path):
    root = outer(tmp_path / "outer")
    expected = read(root)
    nested = inner(root / place)
    nested = nested / "mav0" if nested == root else nested
    assert read(root) == expected
    assert open_recording(nested).name == str(nested)


@pytest.mark.parametrize("make", [made.kitti, made.kitti_raw, made.tsukuba, made.tsukuba_flat])
def test_a_sequence_behind_links_keeps_the_files_beside_it(make, tmp_path):
    root = make(tmp_path / "download")
    (tmp_path / "first").symlink_to(root)
    (tmp_path / "second").symlink_to("first")
    assert read(tmp_path / "second") == read(root)


@pytest.fixture(scope="module")
def street():
    return RenderedDrive(480, 270, length=1).recording()


@pytest.mark.parametrize("is_raw", [False, True])
@pytest.mark.parametrize("k1", [0, -0.1])
def test_the_rows_of_matches_show_whether_images_are_rectified(street, k1, is_raw, tmp_path):
    rig, pair = made.verged(street, k1, is_raw)
    write_calibration(tmp_path, rig)
    for eye, image in zip(made.EYES, pair, strict=True):
        made.put(tmp_path / eye / "0.png", image)
    assert open_recording(tmp_path).calibration.is_rectified != is_raw


def test_eyes_with_unequal_centres_are_rectified_to_the_same_one(tmp_path):
    for eye, cx in zip(made.EYES, (32, 35), strict=True):
        made.put(tmp_path / eye / "0.png", np.roll(made.picture(0), cx, axis=1))
    rig = StereoCalibration.ideal((made.WIDTH, made.HEIGHT), 50, 50, 32, 24, 0.5)
    right = StereoCalibration.ideal(rig.size, 50, 50, 35, 24, 0.5).right
    write_calibration(tmp_path, replace(rig, right=right))
    recording = open_recording(tmp_path).rectified()
    far = next(recording.frames())
    np.testing.assert_array_equal(far.left[:, :-3], far.right[:, :-3])
    np.testing.assert_allclose(recording.calibration.right.p, rig.right.p)
    assert run("settings", tmp_path, "--for=orbslam3") == 0


@pytest.mark.parametrize("is_raw", [False, True])
@pytest.mark.parametrize("k1", [0, -0.1])
def test_a_bags_topics_need_no_rect_in_their_names_to_be_rectified(street, k1, is_raw, tmp_path):
    rig, pair = made.verged(street, k1, is_raw)
    write_bag(replace(street.mapped(lambda *_: pair), calibration=rig), tmp_path / "bag")
    assert open_recording(tmp_path / "bag").calibration.is_rectified != is_raw

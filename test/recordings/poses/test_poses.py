import numpy as np
import pytest
from made_paths import EPOCH_NS, PERIOD_NS, straight, winding
from scipy.spatial.transform import Rotation

from mfgan_ros.errors import MfganError
from mfgan_ros.geometry.trajectory import Trajectory, associate
from mfgan_ros.recordings.poses import read_trajectory, write_trajectory

HEADERS = {
    "kitti": "r11 r12 r13 tx r21 r22 r23 ty r31 r32 r33 tz",
    "tum": "timestamp tx ty tz qx qy qz qw",
}
SAVED_AS = {
    "commas": lambda rows, _: [row.replace(" ", ",") for row in rows],
    "commas and a last tab": lambda rows, _: [row.replace(" ", ",") + "\t" for row in rows],
    "tabs": lambda rows, _: [row.replace(" ", "\t") for row in rows],
    "decimal commas": lambda rows, _: [row.replace(" ", ";").replace(".", ",") for row in rows],
    "quotes": lambda rows, _: ['"' + row.replace(" ", '","') + '"' for row in rows],
    "header": lambda rows, header: [header, *rows],
    "title": lambda rows, header: ["Run 3, 12 May 2024", "", header, *rows],
    "comments": lambda rows, _: ["# made by hand", rows[0] + " # start", "", "# then", *rows[1:]],
    "crlf": lambda rows, _: [row + "\r" for row in rows],
    "byte order mark": lambda rows, _: ["\ufeff" + rows[0], *rows[1:]],
    "index": lambda rows, _: [f"{n} {row}" for n, row in enumerate(rows)],
    "index from one": lambda rows, _: [f"{n} {row}" for n, row in enumerate(rows, 1)],
    "pandas": lambda rows, header: [
        f"{n},{row.replace(' ', ',')}" for n, row in [("", header), *enumerate(rows)]
    ],
}


def saved(folder, rows):
    path = folder / "saved.txt"
    path.write_bytes("\n".join(rows).encode())
    return path


@pytest.mark.parametrize("format", HEADERS)
@pytest.mark.parametrize("style", SAVED_AS)
def test_a_file_as_people_save_it_reads_the_same(tmp_path, format, style):
    path, clean = winding(), tmp_path / "clean.txt"
    write_trajectory(clean, path, format)
    rows = SAVED_AS[style](clean.read_text().splitlines(), HEADERS[format])
    _, read = associate(read_trajectory(clean), read_trajectory(saved(tmp_path, rows)))
    np.testing.assert_allclose(read.poses, path.poses, atol=1e-8)
    assert format == "kitti" or read.stamps_ns.tolist() == path.stamps_ns.tolist()


@pytest.mark.parametrize("stamp", ["1403715273.262142", "1403715273262142", "1403715273262142000"])
def test_stamps_in_any_unit_keep_their_precision(tmp_path, stamp):
    read = read_trajectory(saved(tmp_path, [f"{stamp} 0 0 0 0 0 0 1"]))
    assert read.stamps_ns.tolist() == [1403715273262142000]


@pytest.mark.parametrize(("name", "stamp"), [("t", "0.5"), ("", "")])
def test_a_header_may_put_the_scalar_first(tmp_path, name, stamp):
    usual = read_trajectory(saved(tmp_path, [f"{stamp} 1 2 3 0.6 0 0 0.8"]))
    rows = [f"{name} x y z qw qx qy qz", f"{stamp} 1 2 3 0.8 0.6 0 0"]
    np.testing.assert_allclose(read_trajectory(saved(tmp_path, rows)).poses, usual.poses)


def test_euroc_puts_the_scalar_first_and_tum_last(tmp_path):
    half = 0.5**0.5
    euroc = read_trajectory(saved(tmp_path, [f"{EPOCH_NS},1,2,3,{half},0,0,{half}" + ",0" * 9]))
    tum = read_trajectory(saved(tmp_path, [f"1.5 1 2 3 0 0 {half} {half}"]))
    for read in euroc, tum:
        np.testing.assert_allclose(
            read.poses[0, :3], [[0, -1, 0, 1], [1, 0, 0, 2], [0, 0, 1, 3]], atol=1e-9
        )


@pytest.mark.parametrize(
    "rows",
    [
        ["0 0 0 0 0 0 1", "2 0 0 0 0 0 1"],
        ["1418755480066397,1418755479966397,2,0,0,0,0,0"],
        [f"141875548{n}066397,INS_OK,51,-1,100,{2 * n},0,0,30U,0,0,0,0,0,0" for n in (0, 1)],
    ],
    ids=["tartanair", "robotcar vo", "robotcar ins"],
)
def test_driving_forward_is_along_the_optical_axis(tmp_path, rows):
    step = np.linalg.solve(*read_trajectory(saved(tmp_path, rows)).poses)
    np.testing.assert_allclose(step[:3, 3], [0, 0, 2], atol=0.1)


@pytest.mark.parametrize(
    "name",
    [
        "euroc/mav0/state_groundtruth_estimate0/data.csv",
        "tartanair/pose_left.txt",
        "robotcar/2014-12-16-18-44-24/vo/vo.csv",
        "trajectories/KITTI_09_indexed.txt",
    ],
)
def test_the_data_sets_own_files_give_smooth_paths(data, name):
    read = read_trajectory(data / "formats" / name)
    assert len(read) > 1 and 0 < np.diff(read.distances_m).max() < 3


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["# nothing"], "holds no poses"),
        (["1.5 2 3 4 5"], "line 1: 5 values"),
        (["t,x,y,z", "0.1,1 200.5,2,3"], "line 2: 5 values do not fit the header"),
        (["t x y z qw qx qy", "0.1 1 2 3 1 0 0"], "line 2: 7 values do not fit the header"),
        (["0.1 0 0 0 0 0 0 1", "0.2 0 0 0"], "line 2: 4 values"),
        (["0.1 0 0 0 0 0 0 1", "0.2 0 x 0 0 0 0 1"], "line 2: 'x' is not a number"),
        (["0.1 #REF! 0 0 0 0 0 1", "0.2 0 0 0 0 0 0 1"], "line 1: '#REF!' is not a number"),
        (["x x x x 0 1 0 0 0 0 1 0", "1 0 0 0 0 1 0 0 0 0 1 1"], "line 1: 'x' is not a number"),
        (["0.1 0 0 0 0 0 0 7"], "unit quaternion"),
        (["1 0 0 0 1 0 0 0 1 5 6 7"], "not a rotation"),
        ([f"1.4e9 {x} 0 0 0 0 0 1" for x in range(5)], "stamps repeat"),
        ([" ".join(["nan"] * 12)], "no finite pose"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, rows, message):
    with pytest.raises(MfganError, match=message):
        read_trajectory(saved(tmp_path, rows))


def test_a_slow_truth_is_interpolated_but_not_across_a_dropout():
    truth = straight(20, stamped=True)
    truth.poses[:, :3, :3] = Rotation.from_rotvec(np.outer(range(20), [0, 0.1, 0])).as_matrix()
    wanted = EPOCH_NS + np.array([-2, 5, 20, 60]) * PERIOD_NS // 2
    found, covered = truth[np.r_[0:6, 15:20]].at(wanted)
    assert covered.tolist() == [False, True, False, False]
    assert found.positions[0, 2] == pytest.approx(2.5)
    assert Rotation.from_matrix(found.poses[0, :3, :3]).magnitude() == pytest.approx(0.25)


def test_trajectories_that_cannot_be_matched_say_why():
    truth = straight(stamped=True)
    with pytest.raises(MfganError, match="do not overlap in time"):
        associate(truth, Trajectory(truth.poses, truth.stamps_ns - EPOCH_NS))
    with pytest.raises(MfganError, match="61 poses and the estimate 50"):
        associate(truth, straight(50))

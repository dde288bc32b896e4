"""Whatever wrote a pose file and however it was saved, it is read right or refused."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_paths import EPOCH_NS, winding
from made_pose_files import DOUBTFUL, STYLES, save

from mfgan_ros.errors import MfganError
from mfgan_ros.recordings.poses import read_readings, read_trajectory


@st.composite
def paths(draw):
    path = winding(draw(st.integers(3, 12)), draw(st.integers(0, 2**32)))
    first_ns = draw(st.sampled_from([EPOCH_NS, 1_579_700_000_000, 40_000_000_123]))
    period_ns = draw(st.sampled_from([5_000_000, 33_333_333, 10**8, 10**9]))
    return replace(path, stamps_ns=first_ns + period_ns * np.arange(len(path)))


def assert_same(read, path):
    np.testing.assert_allclose(read.poses, path.poses, atol=1e-9)
    assert read.stamps_ns.tolist() == path.stamps_ns.tolist()


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("poses") / "poses.txt"


@pytest.mark.parametrize("style", STYLES)
@settings(max_examples=15)
@given(paths())
def test_each_programs_file_reads_as_its_tum_twin(file, style, path):
    assert_same(read_trajectory(save(file, path, style)), path)


def with_separator(separator, decimal_mark="."):
    def change(line):
        cells = line.split(",") if "," in line else line.split(";" if ";" in line else " ")
        numbers = [c if c.strip()[:1].isalpha() else c.replace(".", decimal_mark) for c in cells]
        return separator.join(numbers)

    return lambda lines: list(map(change, lines))


HABITS = [
    with_separator(","),
    with_separator(";", ","),
    with_separator("\t"),
    lambda lines: [line.rstrip(",") for line in lines],
    lambda lines: [line + "\r" for line in lines],
    lambda lines: ["Run 3, 12 May 2024", "", *lines, "", "# the end"],
    lambda lines: lines + lines,
    lambda lines: [lines[0], *lines[:0:-1]],
]


@settings(max_examples=300)
@given(paths(), st.sampled_from([*STYLES, *DOUBTFUL]), st.sampled_from(HABITS))
def test_no_way_of_saving_gives_other_poses(file, path, style, habit):
    file.write_text("\n".join(habit(save(file, path, style).read_text().splitlines())))
    try:
        read = read_trajectory(file)
    except MfganError as error:
        assert "name the columns" in str(error)
    else:
        assert_same(read, path)


@settings(max_examples=50)
@given(paths(), st.permutations(["s", "x", "y", "z", "qx", "qy", "qz", "qw", "n"]), st.booleans())
def test_named_columns_may_come_in_any_order(file, path, order, is_in_file):
    names = " ".join({"s": "t", "n": "quality"}.get(name, name) for name in order)
    save(file, path, (names * is_in_file, " ".join(f"{{{name}}}" for name in order)))
    (read,) = read_readings(file, "" if is_in_file else names).values()
    assert_same(read, path)


@settings(max_examples=100)
@given(paths(), st.sampled_from(list(STYLES)), st.data())
def test_a_lost_cell_is_never_filled_by_its_neighbour(file, path, style, data):
    lines = with_separator(",")(save(file, path, style).read_text().splitlines())
    cells = lines[-2].split(",")
    cells[data.draw(st.integers(0, len(cells) - 1))] = data.draw(st.sampled_from(["", "#N/A"]))
    file.write_text("\n".join([*lines[:-2], ",".join(cells), lines[-1]]))
    try:
        read = read_trajectory(file)
    except MfganError as error:
        assert "line" in str(error) or "name the columns" in str(error)
    else:
        assert_same(read, path)


@pytest.mark.parametrize("style", [*DOUBTFUL, "{n} {x} {y} {z} {qx} {qy} {qz} {qw}"])
def test_a_doubt_is_named_with_the_option_that_settles_it(file, style):
    with pytest.raises(MfganError, match=r"may hold '.*' or '.*'; .*--estimate-columns"):
        read_trajectory(save(file, winding(), style))


@pytest.mark.parametrize(
    "line", ["{n} {matrix} ok", "{s} {matrix} 0.9", "{matrix} 0.9 1", "{matrix} 0 0 0 1 0.9"]
)
def test_a_row_of_a_matrix_with_further_columns_is_no_quaternion(file, line):
    path = winding()
    path.poses[:, :3, 3] /= 1000  # in the first steps of a drive, each row has unit length
    with pytest.raises(MfganError, match=r"line 1: .*(no known format|not a rotation)"):
        read_trajectory(save(file, path, line))


def test_latitude_and_longitude_become_metres_but_only_by_name(file):
    rows = ["1.5 48.0 11.0 500", "2.5 48.0001 11.0 500", "3.5 48.0001 11.0001 502"]
    file.write_text("\n".join(rows))
    with pytest.raises(MfganError, match="latitude"):
        read_trajectory(file)
    file.write_text("\n".join(["time lat lon alt", *rows]))
    expected = [[0, 0, 0], [0, 11.120, 0], [7.463, 11.120, 2]]
    np.testing.assert_allclose(read_trajectory(file).positions, expected, atol=0.002)


def test_robotcars_gps_is_a_path_without_orientations(data):
    drive = data / "formats/robotcar/2014-12-16-18-44-24"
    gps = read_trajectory(drive / "gps/gps.csv")
    assert not gps.has_orientation and not gps.is_odometry
    np.testing.assert_allclose(gps.positions[0], [619992.616853, 5735838.362927, 69.839729])
    assert read_trajectory(drive / "vo/vo.csv").is_odometry


def test_robotcars_steps_stay_steps_when_their_columns_are_moved(file):
    header = "x,note,destination_timestamp,source_timestamp,y,z,roll,pitch,yaw"
    rows = [f"2,ok,141875548{n}000000,141875548{n + 1}000000,0,0,0,0,0" for n in range(3)]
    file.write_text("\n".join([header, *rows]))
    assert read_trajectory(file).distances_m.tolist() == [0, 2, 4, 6]

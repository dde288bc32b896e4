"""The one table of pose formats, and the ways in which it lets a file be read."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from mfgan_ros.errors import MfganError
from mfgan_ros.geometry.trajectory import Poses, Trajectory, rigid, rotations
from mfgan_ros.recordings.poses.columns import EULER, POSITION, QUATERNION, Columns
from mfgan_ros.recordings.poses.table import PoseTable, names_of
from mfgan_ros.recordings.stamps import stamps_to_ns

# TartanAir and RobotCar give the camera the axes x forward, y right, z down.
OPTICAL_TO_FORWARD = rigid(np.array([[0, 0, 1], [1, 0, 0], [0, 1, 0]]), np.zeros(3))
# The INS as seen from RobotCar's stereo camera: x, y, z, roll, pitch, yaw.
ROBOTCAR_INS = np.array([-1.7132, 0.1181, 1.1948, -0.0125, 0.0400, 0.0050])
W_LAST, W_FIRST = "x y z qx qy qz qw", "x y z qw qx qy qz"
MATRIX = "r11 r12 r13 x r21 r22 r23 y r31 r32 r33 z"
HOW_TO_NAME = (
    "name the columns in a first line, or give mfgan score --truth-columns or --estimate-columns"
)


def _as_named(columns: Columns) -> Trajectory:
    if columns.has("step_from"):
        return _robotcar_vo(columns)
    poses = columns.poses()
    path = Trajectory(poses, columns.stamps_ns(), columns.frames(), columns.turns() is None)
    is_tartanair = columns.has(*QUATERNION) and not columns.has("t")
    return path.of_camera(OPTICAL_TO_FORWARD) if is_tartanair else path


def _positions(columns: Columns) -> Trajectory:
    path = _as_named(columns)
    places = path.positions[np.isfinite(path.positions).all(axis=1), :2]
    if len(places) > 1 and _may_be_degrees(places):
        raise MfganError(
            f"{columns.table.path} may hold 't x y z' or 't latitude longitude altitude'; "
            + HOW_TO_NAME
        )
    return path


def _may_be_degrees(places: Poses) -> bool:
    is_slow = np.median(np.abs(np.diff(places, axis=0))) < 5e-4
    return bool(is_slow and np.ptp(places, axis=0).max() < 1 < np.abs(places).max() <= 180)


def _robotcar_vo(columns: Columns) -> Trajectory:
    table = columns.table
    if not columns.has("t", *POSITION, *EULER):
        raise table.fault(0, "a step of RobotCar's vo.csv has two stamps, x, y, z and three angles")
    steps = _euler_poses(columns.values(*POSITION, *EULER))
    poses = np.array([np.eye(4), *accumulate(steps, np.matmul)])
    ends, starts = (table.stamps(columns.places[key]) for key in ("t", "step_from"))
    stamps = np.array(stamps_to_ns(table.path, [starts[0], *ends]), np.int64)
    if (np.diff(stamps) < 0).any():
        raise table.fault(int(np.argmax(np.diff(stamps) < 0)), "the steps are out of order")
    return Trajectory(poses, stamps, is_odometry=True).of_camera(OPTICAL_TO_FORWARD)


def _robotcar_ins(columns: Columns) -> Trajectory:
    values = columns.table.numbers(-10, -9, -8, -3, -2, -1)
    values[:, 5] += _heading_offset(values)
    camera = np.linalg.inv(_euler_poses(ROBOTCAR_INS)) @ OPTICAL_TO_FORWARD
    return Trajectory(_euler_poses(values), columns.stamps_ns()).of_camera(camera)


def _has_two_dates(table: PoseTable) -> bool:
    return not table.is_text(1) and bool((table.numbers(1) > 1e14).all())


def _has_utm_zone(table: PoseTable) -> bool:
    return bool(re.fullmatch(r"\d\d?[a-z]", table.rows[0][-7], re.IGNORECASE))


def _ends_as_4x4(table: PoseTable) -> bool:
    return not np.nan_to_num(table.numbers(-4, -3, -2, -1) - [0, 0, 0, 1]).any()


def _counts_nanoseconds(table: PoseTable) -> bool:
    """Or any other unit that makes stamps too large for seconds."""
    return not table.is_text(0) and bool(np.median(table.numbers(0)) > 1e10)


def _has_last_comma(table: PoseTable) -> bool:
    return table.first_line.rstrip(' \t"').endswith((",", ";"))


def _may_be_vins(table: PoseTable) -> bool:
    if _has_two_dates(table):
        return False
    is_csv = bool(re.search("[,;\t]", table.first_line))
    return table.width == 11 or _has_last_comma(table) or (is_csv and _counts_nanoseconds(table))


def _holds_matrix(table: PoseTable) -> bool:
    """With a further column it is as wide as other formats, and a row can pass for a quaternion."""
    options = (Columns.named(table, names.split()) for names in (MATRIX, f"t {MATRIX}"))
    return table.width > 12 and any(
        _is_valid(each) and np.isfinite(each.values(*MATRIX.split())).all(axis=1).any()
        for each in options
    )


def _may_be_euroc(table: PoseTable) -> bool:
    return not (_ends_as_4x4(table) or _holds_matrix(table))


def _may_be_tum(table: PoseTable) -> bool:
    if _has_two_dates(table) or _holds_matrix(table):
        return False
    return not (table.width < 14 and _has_last_comma(table) and _counts_nanoseconds(table))


def _has_no_index(table: PoseTable) -> bool:
    return not table.is_counter()


@dataclass(frozen=True)
class Format:
    name: str
    columns: str  # as a header would name them; further columns are not needed
    widths: tuple[int, ...]
    fits: Callable[[PoseTable], bool] = lambda _: True
    read: Callable[[Columns], Trajectory] = _as_named


FORMATS = (
    Format("KITTI", MATRIX, (12,)),
    Format("KITTI with stamps", f"t {MATRIX}", (13,), _has_no_index),
    Format("4x4", MATRIX, (16,), _ends_as_4x4),
    Format("4x4 with stamps", f"t {MATRIX}", (17,), lambda t: _has_no_index(t) and _ends_as_4x4(t)),
    Format("RobotCar vo.csv", "t destination_timestamp x y z roll pitch yaw", (8,), _has_two_dates),
    Format("RobotCar rtk.csv or ins.csv", "t", (14, 15), _has_utm_zone, _robotcar_ins),
    # With velocities, or with covariances as OpenVINS and ROS write them.
    Format("TUM", f"t {W_LAST}", (8, 11, 14, 20, 29, 44), _may_be_tum),
    Format("VINS", f"t {W_FIRST}", (8, 11), _may_be_vins),
    Format("EuRoC", f"t {W_FIRST}", (17,), _may_be_euroc),
    Format("TartanAir", W_LAST, (7,)),
    Format("ROS 2 PoseStamped", f"t nanosec - {W_LAST}", (10, 46), lambda t: t.is_text(2)),
    Format("ROS 2 Odometry", f"t nanosec - - {W_LAST}", (89,), lambda t: t.is_text(2)),
    Format("positions", "t x y z", (4,), read=_positions),
)


def readings(table: PoseTable, names: str = "") -> dict[str, Trajectory]:
    """By their columns' names. There are several if the file does not say which is meant."""
    header = _header(replace(table, headers=[names_of(names)]) if names else table)
    if names and not header:
        raise MfganError(f"the columns {names!r} do not name x, y and z of {table.path}")
    if header and (names or header.names_orientation):
        return {" ".join(header.names): _as_named(header)}
    options = [(form, columns) for form, columns in _options(table) if _agrees(columns, header)]
    valid = [(form, columns) for form, columns in options if _is_valid(columns)]
    if header and (not valid or table.width < 7):  # it has positions, and other things
        if len(header.names) != table.width or any(map(header.has, QUATERNION)):
            raise table.fault(0, f"{table.width} values do not fit the header; {HOW_TO_NAME}")
        return {" ".join(header.names): _as_named(header)}
    if not options:
        raise table.fault(0, f"{table.width} values, which fit no known format; {HOW_TO_NAME}")
    return {" ".join(columns.names): form.read(columns) for form, columns in valid or options[:1]}


def _options(table: PoseTable) -> Iterator[tuple[Format, Columns]]:
    shapes: list[tuple[list[str], PoseTable]] = [([], table)]
    if _may_have_index(table):
        shapes.append((["frame"], table.without_first_column()))
    for index, rest in shapes:
        for form in FORMATS:
            if rest.width in form.widths and form.fits(rest):
                yield form, Columns.named(table, index + form.columns.split())


def _header(table: PoseTable) -> Columns | None:
    """The last line above the rows that says where the position is."""
    for names in reversed(table.headers):
        if (columns := Columns.named(table, _aligned(names, table))).has_position:
            return columns
    return None


def _aligned(names: list[str], table: PoseTable) -> list[str]:
    if names[:1] == [""] and len(names) != table.width:  # a `#` in a cell of its own
        names = names[1:]
    if len(names) == table.width - 1 and table.is_counter():
        return ["frame", *names]
    # Between spaces or tabs, an empty frame_id of ROS leaves no cell.
    ids = [column for column, name in enumerate(names) if name.endswith("frame_id")]
    empty = ids[: max(len(names) - table.width, 0)]
    return [name for column, name in enumerate(names) if column not in empty]


def _may_have_index(table: PoseTable) -> bool:
    """Whole seconds to the nanosecond, as `write_trajectory` gives them, are stamps."""
    is_stamp = table.width == 8 and table.rows[0][0].endswith(".000000000")
    return table.is_counter() and not is_stamp and table.width != 12  # which is always KITTI


def _agrees(columns: Columns, header: Columns | None) -> bool:
    if header is None or not columns.has_position:  # RobotCar's INS, which has a mark of its own
        return True
    return all(columns.places.get(key) == header.places.get(key) for key in ("t", *POSITION))


def _is_valid(columns: Columns) -> bool:
    try:
        return bool(columns.wrong_turns().mean() < 0.5)
    except MfganError:
        return False


def _heading_offset(x_y_z_roll_pitch_yaw: Poses) -> float:
    """RobotCar's rtk.csv counts yaw a quarter turn away from ins.csv; the driving shows which."""
    x, y, *_, yaw = x_y_z_roll_pitch_yaw.T
    ahead_m = np.nansum(np.diff(x + 1j * y) * np.exp(-1j * yaw[:-1]))
    quarters = round(np.angle(ahead_m) / (np.pi / 2)) if abs(ahead_m) > 2 else 0
    return quarters * np.pi / 2 if quarters % 2 else 0.0  # a half turn is a car in reverse


def _euler_poses(values: Poses) -> Poses:
    return rigid(rotations().from_euler("xyz", values[..., 3:]).as_matrix(), values[..., :3])

"""Pose files as other programs write them, made without the code that reads them."""

from decimal import Decimal

import numpy as np
from scipy.spatial.transform import Rotation

XYZ, XYZW, WXYZ = "{x} {y} {z}", "{qx} {qy} {qz} {qw}", "{qw} {qx} {qy} {qz}"
ROS = "%time field.header.seq field.header.stamp field.header.frame_id "


def _ros_pose(prefix):
    names = [f"position.{a}" for a in "xyz"] + [f"orientation.{a}" for a in "xyzw"]
    return " ".join(prefix + name for name in names)


def _csv(header, line):
    return header.replace(" ", ","), line.replace(" ", ",")


# A header and a line. All have stamps, and the camera's own axes.
STYLES = {
    "tum": ("", f"{{s}} {XYZ} {XYZW}"),
    "orbslam3 euroc": ("", f"{{ns}}.000000 {XYZ} {XYZW}"),
    "vins": _csv("", f"{{ns}} {XYZ} {WXYZ} "),
    "vins with velocities": _csv("", f"{{ns}} {XYZ} {WXYZ} 0.1 0.2 0.3 "),
    "euroc": _csv("", f"{{ns}} {XYZ} {WXYZ}" + " 0.01" * 9),
    "tum-vi": (
        "#timestamp [ns], p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], "
        "q_RS_w [], q_RS_x [], q_RS_y [], q_RS_z []",
        _csv("", f"{{ns}} {XYZ} {WXYZ}")[1],
    ),
    "6 covariances": ("", f"{{s}} {XYZ} {XYZW}" + " 0.0001" * 6),
    "unknown covariances": ("", f"{{s}} {XYZ} {XYZW}" + " nan" * 6),
    "12 covariances": ("", f"{{s}} {XYZ} {XYZW}" + " 0.0001" * 12),
    "covariances beyond the header": ("# t tx ty tz qx qy qz qw", f"{{s}} {XYZ} {XYZW} 1e-4 0 0"),
    "rostopic pose": _csv(
        ROS + _ros_pose("field.pose."), f"{{late}} {{n}} {{ns}} map {XYZ} {XYZW}"
    ),
    "rostopic odometry": _csv(
        f"{ROS}field.child_frame_id {_ros_pose('field.pose.pose.')} field.twist.twist.linear.x",
        f"{{late}} {{n}} {{ns}} odom  {XYZ} {XYZW} 0.5",
    ),
    "ros2 pose": _csv("", f"{{sec}} {{nanosec}} map {XYZ} {XYZW}"),
    "ros2 odometry": _csv("", f"{{sec}} {{nanosec}} odom base_link {XYZ} {XYZW}" + " 0.0" * 78),
    "quaternion first": _csv("qw qx qy qz x y z time", f"{WXYZ} {XYZ} {{s}}"),
    "bare w": ("time x y z w x y z", f"{{s}} {XYZ} {WXYZ}"),
    "millimetres": (
        "Time (s);Pos X (mm);Pos Y (mm);Pos Z (mm);Rot W;Rot X;Rot Y;Rot Z",
        "{s};{x_mm};{y_mm};{z_mm};{qw};{qx};{qy};{qz}",
    ),
    "stamped matrix": ("", "{s} {matrix}"),
}
# These do not say at which end qw is.
DOUBTFUL = {
    "w first": _csv("", f"{{ns}} {XYZ} {WXYZ}"),
    "w last": _csv("", f"{{ns}} {XYZ} {XYZW}"),
    "velocities": ("", f"{{s}} {XYZ} {WXYZ} 0.1 0.2 0.3"),
}


def save(path, trajectory, style="tum"):
    """`style` is a name above, or a line without a header."""
    header, line = (STYLES | DOUBTFUL).get(style, ("", style)) if isinstance(style, str) else style
    quaternions = Rotation.from_matrix(trajectory.poses[:, :3, :3]).as_quat()
    lines = [header] if header else []
    for n, (ns, pose) in enumerate(
        zip(trajectory.stamps_ns.tolist(), trajectory.poses, strict=True)
    ):
        cells = {"n": n, "ns": ns, "late": ns + 31_000_000, "s": f"{Decimal(ns) / 10**9:.9f}"}
        cells |= {"sec": ns // 10**9, "nanosec": ns % 10**9}
        cells |= {"matrix": " ".join(f"{value:.12f}" for value in pose[:3].flat)}
        values = np.r_[pose[:3, 3], 1000 * pose[:3, 3], quaternions[n]]
        names = "x", "y", "z", "x_mm", "y_mm", "z_mm", "qx", "qy", "qz", "qw"
        cells |= {name: f"{value:.12f}" for name, value in zip(names, values, strict=True)}
        lines.append(line.format(**cells))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    return path

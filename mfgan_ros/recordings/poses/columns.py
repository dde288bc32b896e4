"""Poses from columns whose meaning is known, by a header or by a format."""

import re
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from mfgan_ros.errors import MfganError
from mfgan_ros.geometry.trajectory import Integers, Poses, rigid, rotations
from mfgan_ros.recordings.poses.table import PoseTable
from mfgan_ros.recordings.stamps import stamps_to_ns

POSITION, QUATERNION = ("x", "y", "z"), ("qx", "qy", "qz", "qw")
MATRIX = tuple(f"r{row}{column}" for row in "123" for column in "123")
EULER = "roll", "pitch", "yaw"
MAP, GLOBE = ("easting", "northing", "altitude"), ("latitude", "longitude", "altitude")
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "km": 1000.0, "ft": 0.3048}
TOLERANCE = 0.05  # of a rotation that was rounded
WGS84_RADIUS_M, WGS84_SQUARED_ECCENTRICITY = 6_378_137, 6.69437999014e-3

# What headers call each column, the most telling name first. `_` stands for any punctuation.
NAMES = {
    "t": (
        r".*header_stamp(_secs?)?|source_timestamp",
        r"t|ts|secs?|seconds|(\w+_)?(time|stamp|timestamp)(_\w+)?",
    ),
    "step_from": ("destination_timestamp",),  # RobotCar's vo.csv has steps, not poses
    "nanosec": (r"(.*_)?(nanosec|nsec)s?",),
    "frame": (r"|n|id|idx|index|unnamed_0|(frame|image)(_?(id|idx|index|no|number))?",),
    **{a: (rf"(.*(position|translation)|pos|trans|p_\w+|p|t)?_?{a}(_[cm]?m)?",) for a in "xyz"},
    **{
        f"q{a}": (rf"(.*(orientation|rotation|quat|quaternion)|q_\w+|q|rot|r)_?{a}",)
        for a in "xyzw"
    },
    **{name: (name,) for name in (*MATRIX, *EULER)},
    "easting": (r"(utm_)?east(ing)?",),
    "northing": (r"(utm_)?north(ing)?",),
    "altitude": (r"(.*_)?alt(itude)?|up|height|elevation",),
    "latitude": (r"(.*_)?lat(itude)?",),
    "longitude": (r"(.*_)?lon(gitude)?",),
}


@dataclass(frozen=True)
class Columns:
    table: PoseTable
    names: list[str]
    places: dict[str, int]  # by the keys of NAMES

    @classmethod
    def named(cls, table: PoseTable, names: list[str]) -> "Columns":
        plain = [
            re.sub(r"\W+", "_", re.sub(r"\[.*?\]|\(.*?\)", "", name)).strip("_")
            for name in names[: table.width]
        ]
        if "w" in plain:  # x y z x y z w
            plain = [f"q{n}" if n == "w" or n in plain[:i] else n for i, n in enumerate(plain)]
        places: dict[str, int] = {}
        for key, patterns in NAMES.items():
            found = [i for each in patterns for i, n in enumerate(plain) if re.fullmatch(each, n)]
            places |= {key: found[0]} if found else {}
        return cls(table, names, places)

    def has(self, *keys: str) -> bool:
        return all(key in self.places for key in keys)

    @property
    def has_position(self) -> bool:
        return any(self.has(*keys) for keys in (POSITION, MAP, GLOBE))

    @property
    def names_orientation(self) -> bool:
        return self.has(*QUATERNION) or self.has(*MATRIX) or self.has("step_from")

    def values(self, *keys: str) -> NDArray[np.float64]:
        return self.table.numbers(*(self.places[key] for key in keys))

    def stamps_ns(self) -> Integers | None:
        if not self.has("t"):
            return None
        table, column = self.table, self.places["t"]
        stamps = table.stamps(column)
        if self.places.get("nanosec") == column + 1:
            both = zip(stamps, table.stamps(column + 1), strict=True)
            return np.array([round(Decimal(s) * 10**9 + Decimal(ns)) for s, ns in both], np.int64)
        return np.array(stamps_to_ns(table.path, stamps, self.names[column]), np.int64)

    def frames(self) -> Integers | None:
        if self.has("t") or not self.has("frame") or self.table.is_text(self.places["frame"]):
            return None
        if not self.table.is_counter(self.places["frame"]):
            raise MfganError(f"{self.table.path}: its frame numbers are not whole and rising")
        return self.values("frame")[:, 0].astype(np.int64)

    def poses(self) -> Poses:
        """Not finite where a row has no pose; without orientations, all are the identity."""
        turns = self.turns()
        return rigid(np.eye(3) if turns is None else turns, self._positions())

    def turns(self) -> Poses | None:
        if (wrong := self.wrong_turns()).any():
            what = "rotation and translation, row by row"
            what = "position followed by a unit quaternion" if self.has(*QUATERNION) else what
            raise self.table.fault(int(np.argmax(wrong)), f"not a {what}")
        if self.has(*MATRIX):
            return self.values(*MATRIX).reshape(-1, 3, 3)
        if (quaternions := self._quaternions()) is None:
            return None
        known = np.isfinite(quaternions).all(axis=1)
        turns = np.full((len(quaternions), 3, 3), np.nan)
        turns[known] = rotations().from_quat(quaternions[known]).as_matrix()
        return turns

    def wrong_turns(self) -> NDArray[np.bool_]:
        if self.has(*MATRIX):
            turns = self.values(*MATRIX).reshape(-1, 3, 3)
            skew = np.abs(turns @ turns.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2))
            return (skew > TOLERANCE) | (np.linalg.det(np.nan_to_num(turns)) < -0.5)
        if (quaternions := self._quaternions()) is None:
            return np.zeros(len(self.table.rows), bool)
        return np.abs(np.linalg.norm(quaternions, axis=1) - 1) > TOLERANCE

    def _quaternions(self) -> NDArray[np.float64] | None:
        """Converters fill these columns with zeros or NaN where there is nothing to put."""
        if not self.has(*QUATERNION):
            return None
        values = self.values(*QUATERNION)
        return values if (np.isfinite(values).all(axis=1) & values.any(axis=1)).any() else None

    def _positions(self) -> NDArray[np.float64]:
        for keys in POSITION, MAP:
            if self.has(*keys):
                return self.values(*keys) * [self._metres(key) for key in keys]
        return _east_north_up(*self.values(*GLOBE).T)

    def _metres(self, key: str) -> float:
        name = self.names[self.places[key]]
        unit = re.search(rf"[\[(_]({'|'.join(METRES)})[\])]?$", name)
        return METRES[unit[1]] if unit else 1.0


def _east_north_up(latitude: Poses, longitude: Poses, altitude: Poses) -> Poses:
    north, east = np.radians(latitude), np.radians(longitude)
    radius = WGS84_RADIUS_M / np.sqrt(1 - WGS84_SQUARED_ECCENTRICITY * np.sin(north) ** 2)
    ring = (radius + altitude) * np.cos(north)
    height = (radius * (1 - WGS84_SQUARED_ECCENTRICITY) + altitude) * np.sin(north)
    points = np.column_stack([ring * np.cos(east), ring * np.sin(east), height])
    first = np.argmax(np.isfinite(points).all(axis=1))
    local = rotations().from_euler("xz", np.pi / 2 + np.nan_to_num([-north[first], east[first]]))
    return (points - points[first]) @ local.as_matrix()

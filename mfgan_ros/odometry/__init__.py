"""Odometry systems behind one interface."""

from mfgan_ros.odometry.external import ExternalCommand
from mfgan_ros.odometry.orbslam3 import OrbSlam3
from mfgan_ros.odometry.track import Estimate, System, Track, run_odometry

__all__ = ["Estimate", "ExternalCommand", "OrbSlam3", "System", "Track", "run_odometry"]

"""Recordings in the layouts that users have, behind one `Recording` type."""

from mfgan_ros.camera.calibration import Camera, StereoCalibration
from mfgan_ros.recordings.layouts import open_recording
from mfgan_ros.recordings.options import InputOptions
from mfgan_ros.recordings.recording import Message, Recording, StereoFrame, Topic

__all__ = [
    "Camera",
    "InputOptions",
    "Message",
    "Recording",
    "StereoCalibration",
    "StereoFrame",
    "Topic",
    "open_recording",
]

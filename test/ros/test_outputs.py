"""The compressed topics and the preview cost nothing until they are read, and hold nothing up."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest
from ros_rig import Rig, same_pixels

# isort: split
from sensor_msgs.msg import CompressedImage

from mfgan_ros.camera import encodings
from mfgan_ros.live.pipeline import Enhanced
from mfgan_ros.ros import outputs
from mfgan_ros.ros.messages import header_at

COLOUR = np.full((48, 960, 3), (40, 90, 200), np.uint8)


@pytest.fixture
def rig():
    with Rig() as rig:
        rig.outputs = outputs.Outputs(rig.node, ["left"])
        yield rig


def publish(rig, stamp_ns=1):
    source = SimpleNamespace(header=header_at(stamp_ns, "left"), encoding="rgb8")
    rig.outputs.publish(Enhanced([source], [COLOUR // 10], [COLOUR]), jpeg_quality=95)


def test_nothing_is_encoded_or_drawn_for_nobody(rig, monkeypatch):
    encoded, drawn, encode = [], [], outputs.jpeg_message
    monkeypatch.setattr(outputs, "preview", lambda *images: drawn.append(images))
    monkeypatch.setattr(outputs, "jpeg_message", lambda *a: encoded.append(a[1]) or encode(*a))
    rig.wait(lambda: publish(rig, stamp_ns=1) or len(rig.output[0]) > 3)
    assert not encoded
    received = rig.listen("enhanced/left/image/compressed", CompressedImage)
    rig.wait(lambda: publish(rig, stamp_ns=2) or len(received) > 1)
    assert ({header.stamp.nanosec for header in encoded}, drawn) == ({2}, [])
    assert received[0].format == "bgr8; jpeg compressed bgr8"
    assert abs(encodings.decode(received[0]).astype(int) - COLOUR).max() <= 2


def test_encoder_that_hangs_holds_up_no_raw_image(rig, monkeypatch):
    entered = threading.Event()
    monkeypatch.setattr(
        outputs, "jpeg_message", lambda *_: entered.set() or threading.Event().wait()
    )
    rig.listen("enhanced/left/image/compressed", CompressedImage)
    rig.wait(lambda: publish(rig) or entered.is_set())
    for stamp_ns in range(2, 20):
        publish(rig, stamp_ns)
        rig.wait(lambda stamp_ns=stamp_ns: stamp_ns in rig.stamps())
    assert same_pixels(rig.output[0][-1], COLOUR)


def test_preview_is_small_and_shows_before_above_after(rig):
    raw = rig.listen("enhanced/preview")
    compressed = rig.listen("enhanced/preview/compressed", CompressedImage)
    rig.wait(lambda: publish(rig) or (raw and compressed))
    picture = encodings.decode(raw[0])
    assert picture.shape == encodings.decode(compressed[0]).shape == (48, 480, 3)
    assert (picture[0, -1].tolist(), picture[-1, -1].tolist()) == ([4, 9, 20], [40, 90, 200])

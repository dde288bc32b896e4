import pickle
import struct
import subprocess
import sys
import tracemalloc
import zlib

import cv2
import numpy as np
import pytest
from fake_messages import compress, compressed, dark, raw
from hypothesis import given
from hypothesis import strategies as st

from mfgan_ros.camera import encodings
from mfgan_ros.errors import MfganError

PLAIN = {  # channels, bytes a sample, and which channels make up BGR or grey
    **dict.fromkeys(("mono8", "8UC1"), (1, 1, 0)),
    **dict.fromkeys(("mono16", "16UC1"), (1, 2, 0)),
    **{name: (3, 1, [0, 1, 2]) for name in ("bgr8", "8UC3")},
    "rgb8": (3, 1, [2, 1, 0]),
    "rgb16": (3, 2, [2, 1, 0]),
    "bgr16": (3, 2, [0, 1, 2]),
    "rgba8": (4, 1, [2, 1, 0]),
    "bgra8": (4, 1, [0, 1, 2]),
    "rgba16": (4, 2, [2, 1, 0]),
}


def test_row_padding_is_ignored():
    image = dark(5, 3)
    padded = np.pad(image, ((0, 0), (0, 3)), constant_values=255)
    assert np.array_equal(encodings.decode(raw(padded, "mono8", width=5)), image)


def test_big_endian_words_are_swapped():
    message = raw(np.zeros((1, 1), np.uint16), "mono16", is_bigendian=1, data=b"\x01\x00")
    assert encodings.decode(message).tolist() == [[256]]


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_red_mosaic_is_red(pattern, bits):
    tile = np.array([200 * (colour == "r") for colour in pattern], f"u{bits // 8}").reshape(2, 2)
    image = encodings.decode(raw(np.tile(tile, (4, 4)), f"bayer_{pattern}{bits}"))
    assert image.dtype == tile.dtype
    assert (image == [0, 0, 200]).all()


def test_compressed_mosaic_is_demosaiced():
    _, data = compress(np.tile(np.array([[0, 0], [200, 0]], np.uint8), (4, 4)))
    assert (encodings.decode(compressed(data, "bayer_gbrg8; png compressed ")) == [0, 0, 200]).all()


@pytest.mark.parametrize("target, channels", [("mono8", ()), ("", (3,)), ("bayer_rggb8", (3,))])
def test_compressed_mosaic_that_was_made_grey_stays_grey(target, channels):
    message = compressed(compress(dark(), "jpeg")[1], f"bayer_rggb8; jpeg compressed {target}")
    assert encodings.decode(message).shape[2:] == channels


@pytest.mark.parametrize("channels", [(), (3,)])
@pytest.mark.parametrize("padding", [0, 7])
def test_jpeg_is_read_as_opencv_reads_it_also_with_a_usb_cameras_padding(channels, padding):
    data = compress(dark(channels=channels), "jpeg")[1]
    expected = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    padded = data[:-2] + b"\1" * padding + data[-2:]
    assert np.array_equal(encodings.decode(compressed(padded)), expected)


@pytest.mark.parametrize("encoding, chroma", [("nv12", [90, 240]), ("nv21", [240, 90])])
@pytest.mark.parametrize("stride, step", [(6, 6), (8, 8), (6, 9)])
def test_two_plane_yuv_is_red(encoding, chroma, stride, step):
    planes = np.vstack([np.full((4, stride), 81), np.tile(chroma, (2, stride // 2))])
    message = raw(planes.astype(np.uint8), encoding, width=6, height=4, step=step)
    assert cv2.absdiff(encodings.decode(message), (0, 0, 255, 0)).max() <= 2
    assert encodings.decode(message, grey=True).tolist() == [[81] * 6] * 4


@pytest.mark.parametrize("codec, tolerance", [("png", 0), ("jpeg", 2)])
def test_compression_keeps_the_colours(codec, tolerance):
    image = np.full((16, 24, 3), (10, 90, 200), np.uint8)
    format, data = compress(image, codec)
    assert abs(encodings.decode(compressed(data, format)).astype(int) - image).max() <= tolerance


def test_rgb_comes_back_as_rgb():
    message = raw(dark(channels=[3]), "rgb8")
    encoding, pixels = encodings.encode(encodings.decode(message), message)
    assert (encoding, pixels.tobytes()) == ("rgb8", message.data)


def jpeg(side=None):
    data = bytearray(compress(dark(), "jpeg")[1])
    if side:
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    return data


def png(side):
    data = bytearray(compress(dark())[1])
    struct.pack_into(">II", data, 16, side, side)
    struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    return data


@pytest.mark.parametrize(
    "message, cause",
    [
        (raw(dark(), "32FC1"), "32FC1"),
        (raw(dark(), "mono7"), "mono7"),
        (raw(dark(), "mono8", data=b"123"), "short"),
        (raw(dark(), "mono8", step=0), "step is 0"),
        (raw(dark(), "mono8", width=0), "0x48"),
        (raw(dark(), "mono8", width=9000, step=9000, height=9000), "8192"),
        (raw(dark(), "nv12"), "short"),
        (raw(dark(), "nv12", height=31), "even height"),
        (compressed(jpeg()[:-100]), "cut short"),
        (compressed(jpeg()[:700] + jpeg()[1212:]), "broken"),
        (compressed(compress(dark())[1][:-20], "png"), "broken"),
        (compressed(b"not an image"), "neither JPEG nor PNG"),
        (compressed(jpeg(30000)), "30000x30000"),
        (compressed(png(30000), "png"), "30000x30000"),
    ],
)
def test_bad_message_is_refused_before_any_allocation(message, cause, capfd):
    tracemalloc.start()
    with pytest.raises(MfganError, match=cause):
        encodings.decode(message)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20
    assert not capfd.readouterr().err  # a decoder's own complaints could not be throttled


@given(
    encoding=st.sampled_from([*encodings.ENCODINGS, "32FC1", ""]),
    width=st.integers(0, 6),
    height=st.integers(0, 6),
    step=st.integers(0, 50),
    big=st.booleans(),
    length=st.integers(0, 400),
)
def test_any_header_gives_the_right_image_or_an_error(encoding, width, height, step, big, length):
    data = np.random.default_rng(length).bytes(length)
    header = {"width": width, "height": height, "step": step, "is_bigendian": big}
    channels, size, order = PLAIN.get(encoding, (0, 0, None))
    try:
        image = encodings.decode(raw(dark(), encoding, data=data, **header))
    except MfganError:
        assert not (0 < width * channels * size <= step and 0 < height * step <= length)
        return
    assert image.shape[:2] == (height, width)
    for y, x in np.ndindex(height, width) if channels else ():
        starts = [y * step + (x * channels + channel) * size for channel in range(channels)]
        samples = [int.from_bytes(data[i : i + size], "big" if big else "little") for i in starts]
        assert np.array_equal(image[y, x], np.array(samples)[order])


@given(st.sampled_from(["jpeg", "png"]), st.integers(0, 700), st.binary(max_size=4), st.booleans())
def test_damaged_compression_gives_an_image_or_an_error(codec, at, noise, cut):
    data = compress(dark(16, 16), codec)[1]
    damaged = data[:at] + noise + (b"" if cut else data[at + len(noise) :])
    try:
        assert encodings.decode(compressed(damaged, codec)).ndim in (2, 3)
    except MfganError:
        assert damaged != data


CV_BRIDGE = """
import pickle, sys, cv_bridge
jobs = pickle.load(sys.stdin.buffer)
decoded = [cv_bridge.CvBridge().imgmsg_to_cv2(*job).tolist() for job in jobs]
pickle.dump(decoded, sys.stdout.buffer)
"""


def test_decoding_agrees_with_cv_bridge():
    """cv_bridge is built against the system's numpy, so it runs in the system's Python."""
    for python in (sys.executable, "/usr/bin/python3"):
        if not subprocess.run([python, "-c", "import cv_bridge"], capture_output=True).returncode:
            break
    else:
        pytest.skip("cv_bridge is missing: apt install python3-cv-bridge")
    rng, jobs = np.random.default_rng(0), []
    for encoding in encodings.ENCODINGS:
        if "UC" in encoding or encoding in ("uyvy", "yuyv", "yuv422_yuy2", "nv12", "nv21"):
            continue  # ROS 1's cv_bridge does not convert these
        bits = 16 if encoding.endswith("16") else 8
        channels = {"mono": 1, "baye": 1, "yuv4": 2, "rgba": 4, "bgra": 4}.get(encoding[:4], 3)
        pixels = rng.integers(0, 2**bits, (6, 8, channels), f"u{bits // 8}")
        for big in (0, 1):
            message = raw(pixels, encoding, is_bigendian=big)
            jobs += [(message, f"mono{bits}")] + [(message, f"bgr{bits}")] * (
                "mono" not in encoding
            )
    done = subprocess.run([python, "-c", CV_BRIDGE], input=pickle.dumps(jobs), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    for (message, target), expected in zip(jobs, pickle.loads(done.stdout), strict=True):
        ours = encodings.decode(message, grey="mono" in target).astype(int)
        rounding = 4 if target == "mono16" else 1  # of OpenCV's fixed point, between its versions
        assert abs(ours - np.reshape(expected, ours.shape)).max() <= rounding, message.encoding


def test_both_yuv_orders_give_the_same_colours():
    uyvy = np.tile(np.array([[90, 81], [240, 81]], np.uint8), (4, 2, 1))  # red in BT.601
    for encoding, pixels in (("yuv422", uyvy), ("yuv422_yuy2", uyvy[..., ::-1])):
        assert cv2.absdiff(encodings.decode(raw(pixels, encoding)), (0, 0, 255, 0)).max() <= 2

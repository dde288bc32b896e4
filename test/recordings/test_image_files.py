import struct
import subprocess
import sys

import cv2
import numpy as np
import pytest
from fake_messages import dark
from PIL import Image

from mfgan_ros.errors import MfganError
from mfgan_ros.recordings.image_files import SUFFIXES, read_image


def written(path, image):
    assert cv2.imwrite(str(path), image)
    return path


@pytest.mark.parametrize("suffix", sorted(SUFFIXES))
def test_each_format_is_read_whole_and_refused_when_cut(suffix, tmp_path):
    path = written(tmp_path / f"a{suffix}", dark(channels=() if suffix == ".pgm" else [3]))
    assert np.array_equal(read_image(path), cv2.imread(str(path), cv2.IMREAD_UNCHANGED))
    data = path.read_bytes()
    for length in 0, 3, 20, len(data) // 2:
        path.write_bytes(data[:length])
        with pytest.raises(MfganError, match=f"{path} is not a readable image"):
            read_image(path)


@pytest.mark.parametrize("suffix, channels", [(".pgm", ()), (".ppm", [3]), (".tif", [3])])
def test_sixteen_bits_are_kept(suffix, channels, tmp_path):
    image = dark(channels=channels).astype(np.uint16) * 1001
    assert np.array_equal(read_image(written(tmp_path / f"a{suffix}", image)), image)


@pytest.mark.parametrize("share", [0.2, 0.5, 0.8])
def test_jpeg_with_a_hole_is_named(share, tmp_path):
    path = written(tmp_path / "a.jpg", dark(320, 240))
    data = path.read_bytes()
    at = int(share * len(data))
    path.write_bytes(data[:at] + data[at + 512 :])
    with pytest.raises(MfganError, match=f"{path}.*broken"):
        read_image(path)


def blank_bmp(path, side):
    """Run-length coded: the image ends at once."""
    header = struct.pack("<IiiHHIIiiII", 40, side, side, 1, 8, 1, 2, 0, 0, 2, 0)
    palette = bytes([0, 0, 0, 0, 9, 0, 0, 0])
    path.write_bytes(struct.pack("<2sI4xI", b"BM", 64, 62) + header + palette + b"\0\1")


def read_in_little_memory(path):
    program = """
import resource, sys, pathlib
from mfgan_ros.errors import MfganError
from mfgan_ros.recordings.image_files import read_image
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**25,) * 2)
try:
    read_image(pathlib.Path(sys.argv[1]))
except MfganError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True)
    assert not done.stderr
    return done.stdout


def test_huge_image_is_refused_from_its_header(tmp_path):
    blank_bmp(tmp_path / "a.bmp", 20_000)
    Image.new("1", (9000, 9000)).save(tmp_path / "a.tif", compression="group4")
    assert "20000x20000" in read_in_little_memory(tmp_path / "a.bmp")
    assert "9000x9000" in read_in_little_memory(tmp_path / "a.tif")


def test_lack_of_memory_is_named(tmp_path):
    blank_bmp(tmp_path / "a.bmp", 8000)
    assert "not enough memory" in read_in_little_memory(tmp_path / "a.bmp")

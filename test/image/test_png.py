import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mfgan_ros.errors import MfganError
from mfgan_ros.image.png import encode_png
from mfgan_ros.recordings.image_files import read_image

SHAPES = st.builds(
    lambda *size: size[:2] + size[2],
    st.integers(1, 9),
    st.integers(1, 9),
    st.sampled_from([(), (3,)]),
)


@given(arrays(st.sampled_from([np.uint8, np.uint16]), SHAPES), st.booleans())
def test_opencv_reads_back_exactly_what_was_written(image, compress):
    for view in image, image[::-1, ::2]:
        data = encode_png(view, compress)
        found = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        assert found.dtype == view.dtype and np.array_equal(found, view)


@pytest.mark.parametrize(
    "encode", [encode_png, lambda image: bytes(cv2.imencode(".png", image)[1])]
)
def test_every_cut_and_every_flipped_bit_is_noticed(encode, tmp_path, capfd):
    image, path = np.arange(24, dtype=np.uint8).reshape(4, 6), tmp_path / "image.png"
    data = encode(image)
    path.write_bytes(data + b"trailing bytes")
    assert np.array_equal(read_image(path), image)
    for at in range(8, len(data)):
        for damaged in data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]:
            path.write_bytes(damaged)
            with pytest.raises(MfganError, match="broken"):
                read_image(path)
    assert not capfd.readouterr().err

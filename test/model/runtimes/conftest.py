import pytest

from mfgan_ros.errors import BackendError
from mfgan_ros.model.runtimes.choice import require_nvidia_driver


@pytest.fixture
def no_gpu():
    try:
        require_nvidia_driver()
    except BackendError:
        return
    pytest.skip("this machine has an NVIDIA driver")

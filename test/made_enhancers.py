"""One compiled enhancer for the tests whose subject is not the model."""

from functools import cache

import pytest

from mfgan_ros.cli import enhance
from mfgan_ros.enhancer import StereoEnhancer
from mfgan_ros.model.files import LIGHT_MODEL


@cache
def _compiled():
    return StereoEnhancer(LIGHT_MODEL, threads=1)


def shared_enhancer():
    """Without a past, as a new one would be."""
    _compiled().reset()
    return _compiled()


@pytest.fixture
def sharing_the_enhancer(monkeypatch):
    """`mfgan enhance` takes it, unless it is given a model."""

    def make(**settings):
        return StereoEnhancer(**settings) if settings["model"] else shared_enhancer()

    monkeypatch.setattr(enhance, "StereoEnhancer", make)

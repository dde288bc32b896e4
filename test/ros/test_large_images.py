"""One node, with large images and with processes that freeze."""

import os
import signal
import sys

import pytest
from fake_messages import dark
from ros_rig import LIGHT, Rig, message, same_pixels

from mfgan_ros.ros.transport import VARIABLES

LARGE = message(dark(1280, 960))
STOCK_CAMERA = """
import rclpy, rclpy.qos, sensor_msgs.msg, sys, time
rclpy.init()
small, large = sensor_msgs.msg.Image(), sensor_msgs.msg.Image()
large.data.frombytes(bytes(1280 * 960 * 3))
node = rclpy.create_node("camera")
camera = node.create_publisher(type(large), sys.argv[1], rclpy.qos.qos_profile_sensor_data)
while rclpy.ok():
    for image in large, large, large, small:  # a loss shows only once a later image arrives
        camera.publish(image)
    time.sleep(0.1)
"""


@pytest.fixture(scope="module")
def rig():
    with Rig() as rig:
        rig.start(*LIGHT, "-p", "enabled:=false", fault="none")
        rig.connect()
        yield rig


@pytest.fixture(scope="module")
def other():
    with Rig() as other:
        other.start(*LIGHT, fault="none")
        other.connect()
        yield other


@pytest.fixture(scope="module")
def consumer(rig):
    return rig.spawn_consumer()


def subscribers(rig):
    return rig.node.count_subscribers(f"{rig.namespace}/enhanced/left/image")


def wake(rig, consumer):
    got = rig.log.count("got")
    consumer.send_signal(signal.SIGCONT)
    rig.wait(lambda: rig.exchange() and rig.log.count("got") > got + 50 and subscribers(rig) == 2)


def test_size_may_change_mid_stream(other):
    for width, height in ((1241, 376), (321, 241), (16, 16), (64, 48)):
        for image in other.exchange(message(dark(width, height))):
            assert (image.width, image.height, image.step) == (width, height, width)


def test_two_rigs_share_a_graph_and_a_frozen_consumer_stalls_nobody(rig, other, consumer):
    wake(rig, consumer)
    consumer.send_signal(signal.SIGSTOP)
    for _ in range(80):  # more than the shared memory holds
        left, _ = rig.exchange(LARGE)
    assert same_pixels(left, dark(1280, 960))
    assert other.exchange()[0].width == 64
    assert int(other.wait_for_status()["images_published"]) < 2 * 80


def test_frozen_consumer_is_let_go_at_once_and_taken_back(rig, consumer):
    """Fast DDS opens its port anew for every fragment, so slowly that others lose pairs."""
    wake(rig, consumer)
    consumer.send_signal(signal.SIGSTOP)
    rig.wait(lambda: rig.exchange() and subscribers(rig) == 1, timeout_s=6)
    wake(rig, consumer)


def test_loss_in_transport_is_named_with_its_fix(other):
    """The camera has Fast DDS's own shared memory, which is smaller than one of its images."""
    stock = {name: value for name, value in os.environ.items() if name not in VARIABLES}
    topic = f"{other.namespace}/left/image"
    camera = other.spawn(sys.executable, "-c", STOCK_CAMERA, topic, env=stock)
    assert "shared-memory profile" in other.wait_for_problem("lost in transport")["message"]
    camera.kill()

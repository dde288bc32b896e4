"""One node, with large images and with processes that freeze."""

import signal

import pytest
from fake_messages import dark
from ros_rig import LIGHT, Rig, message, same_pixels

# isort: split
from rclpy.qos import qos_profile_sensor_data

LARGE = message(dark(1280, 960))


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


def test_loss_in_transport_is_named_with_its_fix(rig):
    node = rig.processes[0]
    rig.connect(qos_profile_sensor_data)
    node.send_signal(signal.SIGSTOP)
    for _ in range(80):  # overwrites the shared memory before the node has read it
        rig.send(LARGE)
    node.send_signal(signal.SIGCONT)
    rig.node.create_timer(0.1, rig.send)
    assert "shared-memory profile" in rig.wait_for_problem("lost in transport")["message"]

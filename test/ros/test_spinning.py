import re
from itertools import count
from pathlib import Path

import pytest
from fake_messages import wait_until

pytest.importorskip("rclpy")

from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from mfgan_ros.ros import spinning
from mfgan_ros.ros.session import ros_node
from mfgan_ros.ros.spinning import spin
from mfgan_ros.ros.subscription import SubscriptionEventCallbacks


def test_qos_event_is_delivered_and_does_not_keep_the_loop_awake():
    events, ticks, wakes = [], [], count()
    with ros_node("spinning") as node:
        callbacks = SubscriptionEventCallbacks(incompatible_qos=events.append)
        node.create_subscription(Image, "~/image", print, 10, event_callbacks=callbacks)
        node.create_publisher(Image, "~/image", qos_profile_sensor_data)
        node.create_timer(0.2, lambda: ticks.append(None))
        spin(node, lambda: next(wakes) > 50 or len(ticks) > 1)
    assert (len(events), len(ticks)) == (1, 2)


def test_private_wait_set_still_delivers_messages_and_wakes_for_services():
    """Fails if a new rclpy changes the private parts that `spin` uses."""
    received, calls = [], []
    with ros_node("spinning") as node:
        node.create_subscription(Image, "~/image", received.append, 10)
        publisher = node.create_publisher(Image, "~/image", 10)
        node.create_service(Trigger, "~/call", lambda _, answer: calls.append(None) or answer)
        client = node.create_client(Trigger, "~/call")
        assert client.wait_for_service(120)
        wait_until(publisher.get_subscription_count)
        publisher.publish(Image(width=7))
        client.call_async(Trigger.Request())
        node.create_timer(120, lambda: pytest.fail("nothing woke the loop"))
        spin(node, lambda: bool(received and calls))
    assert (received, calls) == ([Image(width=7)], [None])


def test_no_other_module_uses_private_parts_of_rclpy():
    modules = Path(spinning.__file__).parent.glob("*.py")
    users = [
        path.name for path in modules if re.search(r"rclpy\.(impl|_)|\.handle\b", path.read_text())
    ]
    assert users == ["spinning.py"]

from itertools import count

import pytest

pytest.importorskip("rclpy")

from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image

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

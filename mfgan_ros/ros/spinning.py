"""Hands each message to its callback without the executor, which costs half a millisecond each."""

from collections.abc import Callable

from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node


def spin(node: Node, is_done: Callable[[], bool]) -> None:
    """Timers, services and QoS events still go to the executor. `is_done` is asked at each wake.

    The wait set is private to rclpy; `python -m benchmarks.live spinning` shows what it saves.
    rclpy's EventsExecutor is as fast, but Humble lacks it, and it can crash when a subscription
    with event callbacks is destroyed.
    """
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not is_done():
        if _deliver_messages(node):
            executor.spin_once(timeout_sec=0)


def _deliver_messages(node: Node) -> bool:
    """Waits as `rclpy.wait_for_message` does. True if the executor has work."""
    subscriptions = list(node.subscriptions)
    timers, services = list(node.timers), list(node.services)
    waiting = rclpy_implementation.WaitSet(
        len(subscriptions), 0, len(timers), 0, len(services), 0, node.context.handle
    )
    for subscription in subscriptions:
        waiting.add_subscription(subscription.handle)
    for timer in timers:
        waiting.add_timer(timer.handle)
    for service in services:
        waiting.add_service(service.handle)
    waiting.wait(-1)
    ready = waiting.get_ready_entities("subscription")
    for each in subscriptions:
        if each.handle.pointer in ready and (
            taken := each.handle.take_message(each.msg_type, False)
        ):
            each.callback(taken[0])
    # Fast DDS also ends the wait for a subscription's QoS event, until that has been taken.
    return not ready or any(map(waiting.get_ready_entities, ("timer", "service")))

"""Publishes the node's health on /diagnostics, and its problems in the log."""

import logging
import math

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from mfgan_ros.live.health import ERROR, OK, Report

_REPEAT_AFTER_S = 10.0

logger = logging.getLogger(__name__)


class Diagnostics:
    def __init__(self, node: Node, hardware_id: str) -> None:
        self._node, self._hardware_id = node, hardware_id
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._logged_at: dict[str, float] = {}

    def publish(self, report: Report, now: float) -> None:
        for kind, level, text, repeats in report.problems:
            if now - self._logged_at.get(kind, -math.inf) >= _REPEAT_AFTER_S:
                self._logged_at[kind] = now if repeats else math.inf
                logger.log(logging.ERROR if level == ERROR else logging.WARNING, text)
        status = DiagnosticStatus(
            level=bytes([report.problems[0].level if report.problems else OK]),
            name=f"{self._node.get_fully_qualified_name()}: enhancer".lstrip("/"),
            message=" | ".join(problem.text for problem in report.problems) or "OK",
            hardware_id=self._hardware_id,
            values=[KeyValue(key=key, value=value) for key, value in report.figures.items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)

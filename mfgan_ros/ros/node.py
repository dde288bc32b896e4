"""The enhancer node: connects topics, parameters and timers to the pipeline."""

import logging
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import cv2
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import CompressedImage, Image
from std_srvs.srv import Trigger

from mfgan_ros.enhancer import EnhancerSettings, StereoEnhancer
from mfgan_ros.errors import MfganError
from mfgan_ros.live.failover import Failover
from mfgan_ros.live.health import Eye, Health
from mfgan_ros.live.lane import Pair
from mfgan_ros.live.pipeline import Pipeline
from mfgan_ros.live.settings import LiveSettings
from mfgan_ros.model.runtimes import thread_count
from mfgan_ros.ros import parameters
from mfgan_ros.ros.camera_info import InfoRelay
from mfgan_ros.ros.diagnostics import Diagnostics
from mfgan_ros.ros.messages import EYES, image_message
from mfgan_ros.ros.session import RosLog, ros_node
from mfgan_ros.ros.spinning import spin
from mfgan_ros.ros.subscription import DEPTH, MatchingSubscription, type_name

_GRAPH_PERIOD_S = 0.25
_REPORT_PERIOD_S = 1.0
_IMAGE_KINDS = [Image, CompressedImage]

logger = logging.getLogger(__name__)


class EnhancerNode:
    def __init__(self, node: Node, start: Callable[..., StereoEnhancer]) -> None:
        self._node = node
        model = parameters.declare(node, EnhancerSettings)
        settings = parameters.declare(node, LiveSettings)
        sources = [node.resolve_topic_name(f"{eye}/image") for eye in EYES]
        targets = [node.resolve_topic_name(f"enhanced/{eye}/image") for eye in EYES]
        self._own_topics = sources + targets
        if len(set(self._own_topics)) < 4:
            topics = ", ".join(self._own_topics)
            raise MfganError(f"the inputs and outputs must be four topics, not {topics}")

        cv2.setNumThreads(thread_count(model.threads))  # decoding and colour have their own pool
        enhancer = Failover(model, settings.stall_timeout_ms / 1e3, start)
        self.pipeline = Pipeline(enhancer, settings, sources, self._publish, model.input_bits)
        self._health = Health(enhancer, time.monotonic())
        self._diagnostics = Diagnostics(node, hardware_id=sources[0])
        self._outputs = [self._advertise(f"enhanced/{eye}/image") for eye in EYES]
        self._infos = [
            InfoRelay(node, f"{eye}/camera_info", f"enhanced/{eye}/camera_info") for eye in EYES
        ]
        self._inputs = [self._subscribe(eye, topic) for eye, topic in enumerate(sources)]

        node.add_on_set_parameters_callback(self._set_parameters)
        node.create_service(Trigger, "~/reset", self._reset)
        clock = Clock(clock_type=ClockType.STEADY_TIME)  # simulated time may stand still
        node.create_timer(_GRAPH_PERIOD_S, self._follow_publishers, clock=clock)
        node.create_timer(_REPORT_PERIOD_S, self._report, clock=clock)
        logger.info("enhancing %s and %s into %s and %s", *self._own_topics)

    def _advertise(self, name: str) -> Any:
        overrides = QoSOverridingOptions.with_default_policies()
        try:
            return self._node.create_publisher(Image, name, DEPTH, qos_overriding_options=overrides)
        except (RuntimeError, ParameterException) as error:
            raise MfganError(f"cannot publish {name}: {error}") from None

    def _subscribe(self, eye: int, topic: str) -> MatchingSubscription:
        kinds = [CompressedImage, Image] if topic.endswith("/compressed") else _IMAGE_KINDS
        receive = partial(self.pipeline.add, eye)
        reliability = self.pipeline.settings.input_reliability
        return MatchingSubscription(self._node, f"{EYES[eye]}/image", kinds, receive, reliability)

    def _publish(self, sources: tuple[Any, Any], pair: Pair) -> None:
        for output, source, image in zip(self._outputs, sources, pair, strict=True):
            output.publish(image_message(image, source.header, source))

    def _set_parameters(self, proposed: list[Parameter]) -> SetParametersResult:
        try:
            changes = parameters.changes(LiveSettings, proposed)
        except MfganError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.pipeline.settings = replace(self.pipeline.settings, **changes)
        return SetParametersResult(successful=True)

    def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.pipeline.reset()
        response.success, response.message = True, "the past is forgotten"
        return response

    def _follow_publishers(self) -> None:
        for image, info in zip(self._inputs, self._infos, strict=True):
            image.refresh()
            info.refresh()

    def _report(self) -> None:
        eyes = list(map(self._describe, self._inputs, self._infos, self._outputs))
        now, tally, settings = time.monotonic(), self.pipeline.tally(), self.pipeline.settings
        report = self._health.report(now, tally, eyes, self._other_topics, settings.enabled)
        self._diagnostics.publish(report, now)

    def _describe(self, image: MatchingSubscription, info: InfoRelay, output: Any) -> Eye:
        return Eye(
            topic=image.topic,
            has_publisher=image.has_publisher,
            lost=image.lost,
            info_topic=info.topic,
            info_size=info.size,
            output_topic=output.topic_name,
            output_publishers=self._node.count_publishers(output.topic_name),
        )

    def _other_topics(self) -> list[str]:
        kinds = set(map(type_name, _IMAGE_KINDS))
        return sorted(
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if kinds.intersection(types)
            and topic not in self._own_topics
            and self._node.count_publishers(topic)
        )


def run_node(
    ros_arguments: Sequence[str], start: Callable[..., StereoEnhancer] = StereoEnhancer
) -> None:
    """Run until SIGINT or SIGTERM."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    with ros_node("mfgan", ros_arguments) as node:
        package_log = logging.getLogger("mfgan_ros")
        package_log.handlers, package_log.propagate = [RosLog(node)], False
        pipeline = EnhancerNode(node, start).pipeline
        spin(node, lambda: bool(signals))
        pipeline.close()

"""The enhancer node: connects topics, parameters and timers to the pipeline."""

import logging
import signal
import time
from collections.abc import Callable, Sequence
from functools import partial

import cv2
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from sensor_msgs.msg import CompressedImage, Image
from sensor_msgs.srv import SetCameraInfo
from std_srvs.srv import Trigger

from mfgan_ros.enhancer import EnhancerSettings, StereoEnhancer
from mfgan_ros.errors import MfganError
from mfgan_ros.live.health import Health, Input, Output
from mfgan_ros.live.pipeline import Enhanced, Pipeline
from mfgan_ros.live.settings import LiveSettings
from mfgan_ros.live.supervisor import Supervisor
from mfgan_ros.model.runtimes import thread_count
from mfgan_ros.ros import parameters
from mfgan_ros.ros.camera_info import InfoRelay
from mfgan_ros.ros.diagnostics import Diagnostics
from mfgan_ros.ros.messages import COMPRESSED, PREPARE, input_eyes, output_eyes
from mfgan_ros.ros.outputs import Outputs
from mfgan_ros.ros.session import RosLog, ros_node
from mfgan_ros.ros.spinning import spin
from mfgan_ros.ros.subscription import MatchingSubscription, type_name

_GRAPH_PERIOD_S = 0.25
REPORT_PERIOD_S = 1.0
_IMAGE_KINDS = [Image, CompressedImage]

logger = logging.getLogger(__name__)


class EnhancerNode:
    def __init__(self, node: Node, start: Callable[..., StereoEnhancer]) -> None:
        self._node = node
        model = parameters.declare(node, EnhancerSettings)
        settings = parameters.declare(node, LiveSettings)
        names = [f"{eye}/image" for eye in input_eyes(settings.rig)]
        sources, eyes = list(map(node.resolve_topic_name, names)), output_eyes(settings.rig)
        targets = [node.resolve_topic_name(f"enhanced/{eye}/image") for eye in eyes]
        _require_distinct(sources + targets)

        cv2.setNumThreads(thread_count(model.threads))  # decoding and colour have their own pool
        supervisor = Supervisor(model, settings.stall_timeout_ms / 1e3, start)
        self.pipeline = Pipeline(supervisor, settings, sources, self._publish, model.input_bits)
        self._health = Health(supervisor, time.monotonic())
        self._diagnostics = Diagnostics(node, hardware_id=sources[0])
        self._outputs = Outputs(node, eyes)
        self._infos = [
            InfoRelay(node, f"{eye}/camera_info", f"enhanced/{eye}/camera_info") for eye in eyes
        ]
        # Before the subscriptions, so that a player which has seen those has seen this too.
        node.create_service(SetCameraInfo, sources[0] + PREPARE, self._prepare)
        self._inputs = [self._subscribe(eye, name) for eye, name in enumerate(names)]

        node.add_on_set_parameters_callback(self._set_parameters)
        node.create_service(Trigger, "~/reset", self._reset)
        clock = Clock(clock_type=ClockType.STEADY_TIME)  # simulated time may stand still
        node.create_timer(_GRAPH_PERIOD_S, self._follow_publishers, clock=clock)
        node.create_timer(REPORT_PERIOD_S, self._report, clock=clock)
        logger.info("enhancing %s into %s", " and ".join(sources), " and ".join(targets))

    def _subscribe(self, eye: int, name: str) -> MatchingSubscription:
        is_compressed = self._node.resolve_topic_name(name).endswith(COMPRESSED)
        kinds = _IMAGE_KINDS[::-1] if is_compressed else _IMAGE_KINDS
        receive = partial(self.pipeline.add, eye)
        reliability = self.pipeline.settings.input_reliability
        return MatchingSubscription(self._node, name, kinds, receive, reliability)

    def _publish(self, pair: Enhanced) -> None:
        self._outputs.publish(pair, self.pipeline.settings.jpeg_quality)

    def _set_parameters(self, proposed: list[Parameter]) -> SetParametersResult:
        try:
            self.pipeline.settings = parameters.changed(self.pipeline.settings, proposed)
        except MfganError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _prepare(
        self, request: SetCameraInfo.Request, response: SetCameraInfo.Response
    ) -> SetCameraInfo.Response:
        size = request.camera_info.width, request.camera_info.height
        response.success = self.pipeline.prepare(*size)
        response.status_message = "ready" if response.success else "compiling; ask again"
        return response

    def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.pipeline.reset()
        response.success, response.message = True, "the past is forgotten"
        return response

    def _follow_publishers(self) -> None:
        for image in self._inputs:
            image.refresh()
        for info in self._infos:
            info.refresh()

    def _report(self) -> None:
        inputs = [Input(each.topic, each.has_publisher, each.lost) for each in self._inputs]
        topics = [eye.raw.topic_name for eye in self._outputs.eyes]
        outputs = [
            Output(topic, self._node.count_publishers(topic), info.topic, info.size)
            for topic, info in zip(topics, self._infos, strict=True)
        ]
        now, tally, enabled = (
            time.monotonic(),
            self.pipeline.tally(),
            self.pipeline.settings.enabled,
        )
        report = self._health.report(now, tally, inputs, outputs, self._other_topics, enabled)
        self._diagnostics.publish(report, now)

    def _other_topics(self) -> list[str]:
        kinds = set(map(type_name, _IMAGE_KINDS))
        own = [each.topic for each in self._inputs] + self._outputs.topics
        return sorted(
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if kinds.intersection(types) and topic not in own and self._node.count_publishers(topic)
        )


def _require_distinct(topics: Sequence[str]) -> None:
    """A topic and its /compressed companion count as one, or the node would read its output."""
    if len({topic.removesuffix(COMPRESSED) for topic in topics}) < len(topics):
        raise MfganError(f"the inputs and outputs must all differ, but are {', '.join(topics)}")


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

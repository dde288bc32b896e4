"""A camera and a consumer in this process, around real nodes in others."""

# ruff: noqa: E402

import itertools
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from mfgan_ros.ros.transport import apply_profile, stay_on_this_host

stay_on_this_host()  # a DDS profile in the user's shell would open other interfaces

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import CameraInfo, Image

from benchmarks.fake_camera import dark, raw
from benchmarks.machine import wait_until
from mfgan_ros.camera import encodings
from mfgan_ros.ros.messages import EYES, header_at

MFGAN = [sys.executable, "-m", "mfgan_ros"]
PERIOD_NS = 100_000_000
BAD_HEADERS = [{"step": 0}, {"width": 0}, {"data": b"1"}, {"height": 9000}, {"encoding": "32FC1"}]
CONSUMER = """
import rclpy, sensor_msgs.msg, sys
rclpy.init()
node = rclpy.create_node("consumer")
node.create_subscription(sensor_msgs.msg.Image, sys.argv[1], lambda _: print("got", flush=True), 10)
try:
    rclpy.spin(node)
except KeyboardInterrupt:
    pass
"""
_numbers = itertools.count()

Process = subprocess.Popen[bytes]
Status = dict[str, Any]


def message(pixels: Any = None, encoding: str = "mono8", **overrides: Any) -> Image:
    pixels = dark() if pixels is None else pixels
    fields = vars(raw(pixels, encoding, **overrides))
    data, _ = fields.pop("data"), fields.pop("header")
    image = Image(**fields)
    image.data.frombytes(data)
    return image


class Rig:
    """Each has a namespace of its own. The consumer's QoS is the default."""

    def __init__(self) -> None:
        apply_profile()
        self.namespace = f"/rig{os.getpid()}_{next(_numbers)}"
        self.context = rclpy.Context()
        rclpy.init(context=self.context, args=[])
        self.node = rclpy.create_node("rig", namespace=self.namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.cameras, self.processes, self.statuses = [], [], []
        self.stamp_ns = 10 * 10**9
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 100)
        self.output = [self.listen(f"enhanced/{eye}/image") for eye in EYES]
        self.infos = [self.listen(f"enhanced/{eye}/camera_info", CameraInfo) for eye in EYES]

    def __enter__(self) -> Any:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        for process in self.processes:
            process.send_signal(signal.SIGCONT)
            process.send_signal(signal.SIGINT)
        for process in self.processes:
            process.wait(120)
        if failure or "PYTEST_CURRENT_TEST" in os.environ:
            print(self.log)
        self._log.close()
        self.executor.shutdown()
        self.node.destroy_node()
        self.context.shutdown()

    @property
    def log(self) -> str:
        return Path(self._log.name).read_text()  # seeking would move the children's writes too

    def spawn(self, *command: object, **options: Any) -> Process:
        self.processes.append(
            subprocess.Popen(list(map(str, command)), stdout=self._log, stderr=self._log, **options)
        )
        return self.processes[-1]

    def start(
        self,
        *ros_arguments: str,
        fault: str | None = None,
        stall_timeout_ms: int = 60_000,
        **options: Any,
    ) -> Process:
        """On a loaded machine a healthy runtime may look stalled, so the timeout is long."""
        faulty = [sys.executable, Path(__file__).with_name("faulty_node.py"), fault]
        command = faulty if fault else [*MFGAN, "node", "--ros-args"]
        fixed = f"-r __ns:={self.namespace} -p stall_timeout_ms:={stall_timeout_ms}".split()
        return self.spawn(*command, *fixed, *ros_arguments, **options)

    def play(self, *arguments: object, remappings: Iterable[str] = ()) -> Process:
        rules = [word for rule in (f"__ns:={self.namespace}", *remappings) for word in ("-r", rule)]
        return self.spawn(*MFGAN, "play", *arguments, "--ros-args", *rules)

    def spawn_consumer(self) -> Process:
        """Writes "got" to the log for each left image."""
        return self.spawn(sys.executable, "-c", CONSUMER, f"{self.namespace}/enhanced/left/image")

    def listen(self, topic: str, kind: Any = Image, qos: Any = 10) -> list[Any]:
        received = []
        self.node.create_subscription(kind, topic, received.append, qos)
        return received

    def wait(self, condition: Callable[[], Any], timeout_s: float = 120) -> Any:
        return wait_until(condition, lambda: self.executor.spin_once(0.02), timeout_s)

    def wait_for_outputs(self, name: str = "enhanced/{}/image") -> None:
        """Until both sides have discovered each other, which the node's own report shows."""
        topics = [self.node.resolve_topic_name(name.format(eye)) for eye in EYES]
        self.wait(lambda: all(map(self.node.count_publishers, topics)))
        self.wait_for_status()

    def open_camera(self, qos: Any = 10, kind: Any = Image, name: str = "{}/image") -> None:
        for camera in self.cameras:
            self.node.destroy_publisher(camera)
        self.cameras = [self.node.create_publisher(kind, name.format(eye), qos) for eye in EYES]

    def connect(
        self, qos: Any = 10, kind: Any = Image, name: str = "{}/image", probe: Any = message
    ) -> list[Image]:
        """Start the camera, or restart it."""
        self.open_camera(qos, kind, name)
        self.wait(lambda: all(camera.get_subscription_count() for camera in self.cameras))
        return self.probe(probe)

    def probe(self, make: Callable[[], Any]) -> list[Image]:
        """Send pairs until the latest has come through."""
        for _ in range(60):
            try:
                return self.exchange(make(), make(), timeout_s=2)
            except TimeoutError:
                continue
        raise TimeoutError("no images come through")

    def publish(self, eye: int, stamp_ns: int, image: Any = None) -> None:
        image = image or message()
        image.header = header_at(stamp_ns, EYES[eye])
        self.cameras[eye].publish(image)

    def send(self, left: Any = None, right: Any = None, stamp_ns: int | None = None) -> None:
        self.stamp_ns = self.stamp_ns + PERIOD_NS if stamp_ns is None else stamp_ns
        self.publish(0, self.stamp_ns, left)
        self.publish(1, self.stamp_ns, right or left)

    def exchange(
        self,
        left: Any = None,
        right: Any = None,
        stamp_ns: int | None = None,
        timeout_s: float = 120,
    ) -> list[Image]:
        self.forget_output()
        self.send(left, right, stamp_ns)
        return self.wait_for_pair(self.stamp_ns, timeout_s)

    def wait_for_pair(self, stamp_ns: int, timeout_s: float = 120) -> list[Image]:
        def arrived() -> bool:
            return all(eye and encodings.stamp_ns(eye[-1]) == stamp_ns for eye in self.output)

        self.wait(arrived, timeout_s)
        return [eye[-1] for eye in self.output]

    def forget_output(self) -> None:
        for received in (*self.output, *self.infos):
            received.clear()

    def stamps(self, eye: int = 0) -> list[int]:
        return [encodings.stamp_ns(image) for image in self.output[eye]]

    def wait_for_status(self, condition: Callable[[Status], Any] = bool) -> Status:
        """The next report that meets the condition, as a dict."""
        self.statuses.clear()
        return self.wait(lambda: next(filter(condition, self.statuses), None))

    def wait_for_problem(self, text: str) -> Status:
        return self.wait_for_status(lambda status: text in status["message"])

    def call(self, kind: Any, name: str, **fields: Any) -> Any:
        client = self.node.create_client(kind, name)
        self.wait(client.service_is_ready)
        response = client.call_async(kind.Request(**fields))
        self.wait(response.done)
        return response.result()

    def _on_diagnostics(self, array: DiagnosticArray) -> None:
        for status in array.status:
            if status.name.startswith(self.namespace[1:] + "/"):
                figures = {value.key: value.value for value in status.values}
                self.statuses.append(
                    figures | {"level": status.level[0], "message": status.message}
                )

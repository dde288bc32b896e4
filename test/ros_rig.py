"""A camera and a consumer in this process, around real nodes in others."""

# ruff: noqa: E402

import itertools
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import fake_messages
import numpy as np
import pytest

from mfgan_ros.ros.transport import apply_profile, stay_on_this_host

stay_on_this_host()  # a DDS profile in the user's shell would open other interfaces
rclpy = pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import CameraInfo, Image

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


def message(pixels=None, encoding="mono8", **overrides):
    pixels = fake_messages.dark() if pixels is None else pixels
    fields = vars(fake_messages.raw(pixels, encoding, **overrides))
    data, _ = fields.pop("data"), fields.pop("header")
    image = Image(**fields)
    image.data.frombytes(data)
    return image


class Rig:
    """Each has a namespace of its own. The consumer's QoS is the default."""

    def __init__(self):
        apply_profile()
        self.namespace = f"/rig{os.getpid()}_{next(_numbers)}"
        self.context = rclpy.Context()
        rclpy.init(context=self.context, args=[])
        self.node = rclpy.create_node("rig", namespace=self.namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.cameras, self.processes, self.statuses = [], [], []
        self.stamp_ns = 10 * 10**9
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 100)
        self.output = [self.listen(f"enhanced/{eye}/image") for eye in EYES]
        self.infos = [self.listen(f"enhanced/{eye}/camera_info", CameraInfo) for eye in EYES]

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        for process in self.processes:
            process.send_signal(signal.SIGCONT)
            process.send_signal(signal.SIGINT)
        for process in self.processes:
            process.wait(60)
        if failure or "PYTEST_CURRENT_TEST" in os.environ:
            print(self.log)
        self._log.close()
        self.executor.shutdown()
        self.node.destroy_node()
        self.context.shutdown()

    @property
    def log(self):
        self._log.seek(0)
        return self._log.read()

    def spawn(self, *command, **options):
        self.processes.append(
            subprocess.Popen(list(map(str, command)), stdout=self._log, stderr=self._log, **options)
        )
        return self.processes[-1]

    def start(self, *ros_arguments, fault=None, stall_timeout_ms=60_000, **options):
        """On a loaded machine a healthy runtime may look stalled, so the timeout is long."""
        faulty = [sys.executable, Path(__file__).with_name("faulty_node.py"), fault]
        command = faulty if fault else [*MFGAN, "node", "--ros-args"]
        fixed = f"-r __ns:={self.namespace} -p stall_timeout_ms:={stall_timeout_ms}".split()
        return self.spawn(*command, *fixed, *ros_arguments, **options)

    def play(self, *arguments):
        return self.spawn(*MFGAN, "play", *arguments, "--ros-args", "-r", f"__ns:={self.namespace}")

    def spawn_consumer(self):
        """Writes "got" to the log for each left image."""
        return self.spawn(sys.executable, "-c", CONSUMER, f"{self.namespace}/enhanced/left/image")

    def listen(self, topic, kind=Image, qos=10):
        received = []
        self.node.create_subscription(kind, topic, received.append, qos)
        return received

    def wait(self, condition, timeout_s=30):
        return fake_messages.wait_until(condition, lambda: self.executor.spin_once(0.02), timeout_s)

    def wait_for_outputs(self, name="enhanced/{}/image"):
        """Until both sides have discovered each other, which the node's own report shows."""
        topics = [self.node.resolve_topic_name(name.format(eye)) for eye in EYES]
        self.wait(lambda: all(map(self.node.count_publishers, topics)))
        self.wait_for_status()

    def open_camera(self, qos=10, kind=Image, name="{}/image"):
        for camera in self.cameras:
            self.node.destroy_publisher(camera)
        self.cameras = [self.node.create_publisher(kind, name.format(eye), qos) for eye in EYES]

    def connect(self, qos=10, kind=Image, name="{}/image", probe=message):
        """Start the camera, or restart it."""
        self.open_camera(qos, kind, name)
        self.wait(lambda: all(camera.get_subscription_count() for camera in self.cameras))
        return self.probe(probe)

    def probe(self, make):
        """Send pairs until the latest has come through."""
        for _ in range(30):
            try:
                return self.exchange(make(), make(), timeout_s=2)
            except AssertionError:
                continue
        raise AssertionError("no images come through")

    def publish(self, eye, stamp_ns, image=None):
        image = image or message()
        image.header = header_at(stamp_ns, EYES[eye])
        self.cameras[eye].publish(image)

    def send(self, left=None, right=None, stamp_ns=None):
        self.stamp_ns = self.stamp_ns + PERIOD_NS if stamp_ns is None else stamp_ns
        self.publish(0, self.stamp_ns, left)
        self.publish(1, self.stamp_ns, right or left)

    def exchange(self, left=None, right=None, stamp_ns=None, timeout_s=30):
        self.forget_output()
        self.send(left, right, stamp_ns)
        return self.wait_for_pair(self.stamp_ns, timeout_s)

    def wait_for_pair(self, stamp_ns, timeout_s=30):
        def arrived():
            return all(eye and encodings.stamp_ns(eye[-1]) == stamp_ns for eye in self.output)

        self.wait(arrived, timeout_s)
        return [eye[-1] for eye in self.output]

    def forget_output(self):
        for received in (*self.output, *self.infos):
            received.clear()

    def stamps(self, eye=0):
        return [encodings.stamp_ns(image) for image in self.output[eye]]

    def wait_for_status(self, condition=lambda status: True):
        """The next report that meets the condition, as a dict."""
        self.statuses.clear()
        return self.wait(lambda: next(filter(condition, self.statuses), None))

    def wait_for_problem(self, text):
        return self.wait_for_status(lambda status: text in status["message"])

    def call(self, kind, name, **fields):
        client = self.node.create_client(kind, f"mfgan/{name}")
        self.wait(client.service_is_ready)
        response = client.call_async(kind.Request(**fields))
        self.wait(response.done)
        return response.result()

    def _on_diagnostics(self, array):
        for status in array.status:
            if status.name.startswith(self.namespace[1:] + "/"):
                figures = {value.key: value.value for value in status.values}
                self.statuses.append(
                    figures | {"level": status.level[0], "message": status.message}
                )


def same_pixels(image, expected):
    return np.array_equal(encodings.decode(image), expected)

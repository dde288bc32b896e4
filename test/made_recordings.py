"""Tiny recordings in each layout, written without the code that reads them."""

from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import pairwise

import av
import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

WIDTH, HEIGHT, COUNT = 64, 48, 5
EYES = ("left", "right")
EPOCH_NS = 1_418_755_479_966_397_000
PERIOD_NS = 100_000_000
IMU_NOISE = [
    "gyroscope_noise_density: 1.7e-04  # [ rad / s / sqrt(Hz) ]",
    "gyroscope_random_walk: 2e-05",
    "accelerometer_noise_density: 2.0e-3",
    "accelerometer_random_walk: 3.0e-3",
]


def picture(index, eye=0):
    return np.random.default_rng([index, eye]).integers(0, 60, (HEIGHT, WIDTH), np.uint8)


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        assert cv2.imwrite(str(path), content)
    else:
        path.write_text(content if isinstance(content, str) else "\n".join(content) + "\n")


def put_pairs(left, right):
    """`left` and `right` give the path of frame i."""
    for i in range(COUNT):
        put(left(i), picture(i, 0))
        put(right(i), picture(i, 1))


def projection(tx):
    return f"50 0 32 {tx} 0 50 24 0 0 0 1 0"


def put_calibration(folder, eyes=EYES):
    for eye, tx in zip(eyes, (0, -25), strict=False):
        put(
            folder / f"{eye}.yaml",
            f"image_width: {WIDTH}\nimage_height: {HEIGHT}\ndistortion_model: plumb_bob\n"
            "camera_matrix: {rows: 3, cols: 3, data: [50, 0, 32, 0, 50, 24, 0, 0, 1]}\n"
            "distortion_coefficients: {rows: 1, cols: 5, data: [-0.1, 1e-05, 0, 0, 0]}\n"
            "rectification_matrix: {rows: 3, cols: 3, data: [1, 0, 0, 0, 1, 0, 0, 0, 1]}\n"
            f"projection_matrix: {{data: [{projection(tx).replace(' ', ', ')}]}}\n",
        )


def plain(folder):
    put_pairs(lambda i: folder / f"left/{i + 8}.png", lambda i: folder / f"right/{i + 8}.png")
    put_calibration(folder)
    put(folder / "poses.txt", [f"1 0 0 0 0 1 0 0 0 0 1 {i}" for i in range(COUNT)])
    return folder


def stream(eyes=1, count=COUNT):
    """One camera's images, or those of both eyes side by side."""
    return [np.hstack([picture(i, eye) for eye in range(eyes)]) for i in range(count)]


def frames(folder, eyes=1):
    """The images and the calibration of `plain`, as one stream."""
    for i, image in enumerate(stream(eyes)):
        put(folder / f"{i + 8}.png", image)
    put_calibration(folder, EYES[:eyes])
    return folder


def video(path, images=None, times_ms=None, codec="libx264", pixels="yuv420p", **settings):
    """At 10 Hz by default. `settings` are `turn`, for set_display_rotation, or the container's."""
    images = stream() if images is None else images
    times_ms = times_ms or range(0, 100 * len(images), 100)
    tick, turn = Fraction(int(np.gcd.reduce(times_ms)), 1000), settings.pop("turn", None)
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path.absolute()), "w", options=settings) as file:
        track = file.add_stream(codec, 10, time_base=tick)
        encoder = track.codec_context
        (encoder.height, encoder.width), encoder.pix_fmt = images[0].shape[:2], pixels
        if turn:
            track.set_display_rotation(**turn)
        for image, ms in zip(images, times_ms, strict=True):
            grey = "gray" if image.dtype == np.uint8 else "gray16le"
            frame = av.VideoFrame.from_ndarray(image, "bgr24" if image.ndim == 3 else grey)
            frame.pts, frame.time_base = int(ms / tick / 1000), tick
            file.mux(track.encode(frame))
        file.mux(track.encode(None))
    return path


def kitti(folder):
    root = folder / "sequences/07"
    put_pairs(lambda i: root / f"image_0/{i:06d}.png", lambda i: root / f"image_1/{i:06d}.png")
    put(root / "calib.txt", [f"P{n}: {projection(tx)}" for n, tx in enumerate((0, -25, 3, -22))])
    put(root / "times.txt", [f"{i * 0.104:e}" for i in range(COUNT)])
    put(folder / "poses/07.txt", [f"1 0 0 0 0 1 0 0 0 0 1 {i}" for i in range(COUNT)])
    return root


def kitti_raw(folder):
    """The car heads east, a metre a frame. The IMU's axes are forward, left and up."""
    root = folder / "2011_09_26/2011_09_26_drive_0001_sync"
    put_pairs(*(lambda i, n=n: root / f"image_0{n}/data/{i:010d}.png" for n in (2, 3)))
    for sensor in ("image_02", "image_03", "oxts"):
        dates = [f"2011-09-26 13:02:25.{i}61661696" for i in range(COUNT)]
        put(root / sensor / "timestamps.txt", dates)
    for i in range(COUNT):
        longitude = 8 + np.degrees(i / 6378137 / np.cos(np.radians(49)))
        put(root / f"oxts/data/{i:010d}.txt", f"49 {longitude:.13f} 110" + " 0" * 27)
    lines = ["calib_time: 09-Jan-2012 13:57:47", "R_rect_00: 1 0 0 0 1 0 0 0 1"]
    lines += [f"S_rect_02: {WIDTH} {HEIGHT}", f"P_rect_02: {projection(3)}"]
    put(root.parent / "calib_cam_to_cam.txt", [*lines, f"P_rect_03: {projection(-22)}"])
    put(root.parent / "calib_velo_to_cam.txt", ["R: 0 -1 0 0 0 -1 1 0 0", "T: 0 0 -0.3"])
    put(root.parent / "calib_imu_to_velo.txt", ["R: 1 0 0 0 1 0 0 0 1", "T: -0.8 0 0"])
    return root


def euroc(folder):
    """The cameras look along the body's x axis, and the truth comes at 200 Hz."""
    mav, stamps = folder / "mav0", [EPOCH_NS + 1 + i * PERIOD_NS for i in range(COUNT)]
    put_pairs(*(lambda i, n=n: mav / f"cam{n}/data/{stamps[i]}.png" for n in (0, 1)))
    for n in (0, 1):
        put(
            mav / f"cam{n}/data.csv",
            ["#timestamp [ns],filename", *(f"{s},{s}.png" for s in stamps)],
        )
        put(
            mav / f"cam{n}/sensor.yaml",
            "%YAML:1.0\nT_BS:\n"
            f"  data: [0, 0, 1, 0.1, -1, 0, 0, {-0.5 * n}, 0, -1, 0, 0, 0, 0, 0, 1]\n"
            f"resolution: [{WIDTH}, {HEIGHT}]\nintrinsics: [50, 50, 32, 24] #fu, fv, cu, cv\n"
            "distortion_model: radial-tangential\ndistortion_coefficients: [-0.1, 0, 0, 1e-05]\n",
        )
    rows = [f"{stamps[0] + i * 5_000_000},{i / 20},0,0,1,0,0,0" + ",0" * 9 for i in range(100)]
    put(mav / "state_groundtruth_estimate0/data.csv", rows)
    samples = [f"{stamps[0] + i * 20_000_000},{i},0.2,0.3,0.4,0.5,9.8" for i in range(-2, 23)]
    put(mav / "imu0/data.csv", ["#timestamp [ns],w_RS_S_x [rad s^-1]", *samples])
    put(
        mav / "imu0/sensor.yaml",
        [f"T_BS: {{data: {np.eye(4).ravel().tolist()}}}", "rate_hz: 50", *IMU_NOISE],
    )
    return folder


def tum_vi(folder):
    """The same rig and path as `euroc`, with Kalibr's calibration and motion capture."""
    mav = euroc(folder) / "mav0"
    lines = []
    for n in (0, 1):
        (mav / f"cam{n}/sensor.yaml").unlink()
        from_imu = [[0, -1, 0, -0.5 * n], [0, 0, -1, 0], [1, 0, 0, -0.1], [0, 0, 0, 1]]
        from_last = [[1, 0, 0, -0.5], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
        lines += [f"cam{n}:", f"  T_cam_imu: {from_imu}", *[f"  T_cn_cnm1: {from_last}"] * n]
        lines += ["  camera_model: pinhole", "  intrinsics: [50, 50, 32, 24]"]
        lines += ["  distortion_model: radtan", "  distortion_coeffs: [-0.1, 0, 0, 1e-05]"]
        lines += [f"  resolution: [{WIDTH}, {HEIGHT}]"]
    put(folder / "dso/camchain.yaml", lines)
    (mav / "imu0/sensor.yaml").unlink()
    put(folder / "dso/imu_config.yaml", ["update_rate: 50.0", *IMU_NOISE])
    path = (mav / "state_groundtruth_estimate0").rename(mav / "mocap0") / "data.csv"
    put(path, [",".join(row.split(",")[:8]) for row in path.read_text().splitlines()])
    return folder


def verged(recording, k1, is_raw):
    """A rig whose right eye looks a degree down, and its first pair, raw or rectified."""
    rig, frame = recording.calibration, next(recording.frames())
    down = cv2.Rodrigues(np.radians([1.0, 0, 0]))[0]
    right = replace(rig.right, r=down, d=np.array([k1, 0, 0, 0, 0.0]))
    pixels = np.dstack(np.meshgrid(*map(np.arange, rig.size))).astype(np.float32)
    seen = cv2.undistortPoints(pixels.reshape(-1, 1, 2), right.k, right.d, R=right.r, P=right.p)
    raw = cv2.remap(frame.right, seen.reshape(pixels.shape), None, cv2.INTER_LINEAR)
    return replace(rig, right=right), (frame.left, raw if is_raw else frame.right)


def put_wide_pairs(left, right):
    put_pairs(left, right)
    for path in (each(i) for each in (left, right) for i in range(COUNT)):
        put(path, np.tile(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), 10))


def tartanair(folder):
    put_wide_pairs(*(lambda i, e=e: folder / f"image_{e}/{i:06d}_{e}.png" for e in EYES))
    put(folder / "pose_left.txt", [f"{i}.5 0 0 0 0 0 1" for i in range(COUNT)])
    return folder


def tsukuba(folder):
    root = folder / "illumination/lamps"
    put_wide_pairs(
        *(
            lambda i, e=e: root / e / f"tsukuba_lamps_{e[0].upper()}_{3 * i + 1:05d}.png"
            for e in EYES
        )
    )
    track = [f"0, 0, {-100 * n / 3}, 0, 0, 0" for n in range(20)]
    put(folder / "groundtruth/camera_track.txt", track)
    return root


def tsukuba_flat(folder):
    """Version 1.0.1 has both eyes in one folder."""
    root = tsukuba(folder)
    for path in list(root.rglob("*.png")):
        path.rename(root / path.name.removeprefix("tsukuba_lamps_"))
    for eye in EYES:
        (root / eye).rmdir()
    return root


def robotcar(folder):
    """Two chunks are listed, and the first was downloaded."""
    root, stamps = (
        folder / "2014-12-16-18-44-24",
        [EPOCH_NS // 1000 + i * 100_000 for i in range(9)],
    )
    put_pairs(*(lambda i, e=e: root / f"stereo/{e}/{stamps[i]}.png" for e in EYES))
    put(root / "stereo.timestamps", [f"{s} {1 + i // COUNT}" for i, s in enumerate(stamps)])
    steps = [f"{later},{earlier},1,0,0,0,0,0" for earlier, later in pairwise(stamps)]
    put(root / "vo/vo.csv", ["source_timestamp,destination_timestamp,x,y,z,roll,pitch,yaw", *steps])
    return root


def robotcar_models(folder, size=(WIDTH, HEIGHT), shifts=((0, 0), (0, 0))):
    """Each eye's table takes a pixel from (x, y) + shift."""
    rows, columns = np.indices(size[::-1], float)
    for eye, offset, (dx, dy) in zip(EYES, (0, 0.5), shifts, strict=True):
        model = ["50 50 32 24", "0 0 1 0", f"1 0 0 {offset}", "0 1 0 0", "0 0 0 1"]
        put(folder / f"stereo_wide_{eye}.txt", model)
        np.stack([columns + dx, rows + dy]).tofile(folder / f"stereo_wide_{eye}_distortion_lut.bin")
    return folder


LAYOUTS = (plain, kitti, kitti_raw, euroc, tartanair, tsukuba, tsukuba_flat, robotcar)
NEVER = QosTime(9223372036, 854775807)
LATCHED = Qos(
    *(QosHistory.KEEP_LAST, 1, QosReliability.RELIABLE, QosDurability.TRANSIENT_LOCAL),
    *(NEVER, NEVER, QosLiveliness.AUTOMATIC, NEVER, False),
)
BEST_EFFORT = LATCHED._replace(
    reliability=QosReliability.BEST_EFFORT, durability=QosDurability.VOLATILE
)


@cache
def _typestore(is_ros1):
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_JAZZY)
    store.register(get_types_from_msg("int32 ticks", "car_msgs/msg/Wheel"))
    transforms = "geometry_msgs/TransformStamped[] transforms"
    store.register(get_types_from_msg(transforms, "tf2_msgs/msg/TFMessage"))
    return store


def bag(
    folder,
    kind=".mcap",
    topics=("/cam/left/image_raw", "/cam/right/image_raw"),
    skip=(),
    stamp=lambda i, eye: EPOCH_NS + i * PERIOD_NS + eye * 2_000_000,
    count=COUNT,
    zstd=None,
    encoding="mono8",
    images=picture,
    codec="png",
    imu=False,
):
    """Also holds a latched message and a type of its own. `skip` names (frame, eye) to lose."""
    is_ros1 = kind == ".bag"
    store = _typestore(is_ros1)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / ("drive.bag" if is_ros1 else "drive")
    storage = rosbag2.StoragePlugin.MCAP if kind == ".mcap" else rosbag2.StoragePlugin.SQLITE3
    writer = (
        rosbag1.Writer(path) if is_ros1 else rosbag2.Writer(path, version=9, storage_plugin=storage)
    )
    connections = {}
    if zstd:
        writer.set_compression(rosbag2.CompressionMode[zstd], rosbag2.CompressionFormat.ZSTD)
    if not is_ros1:
        writer.set_custom_data("weather", "rain")

    def make(name, *values):
        return store.types[name.replace("/", "/msg/")](*values)

    def write(topic, time_ns, message, qos=BEST_EFFORT):
        name = message.__msgtype__
        if topic not in connections:
            extra = (
                {"latching": int(qos == LATCHED)} if is_ros1 else {"offered_qos_profiles": [qos]}
            )
            connections[topic] = writer.add_connection(topic, name, typestore=store, **extra)
        serialize = store.serialize_ros1 if is_ros1 else store.serialize_cdr
        writer.write(connections[topic], time_ns, serialize(message, name))

    def vector(x):
        return make("geometry_msgs/Vector3", x, 0.0, 0.0)

    def sample(header, number):
        spread = np.zeros(9)
        return make("sensor_msgs/Imu", header, level, spread, *(vector(number), spread) * 2)

    level = make("geometry_msgs/Quaternion", 0.0, 0.0, 0.0, 1.0)
    with writer:
        if imu:
            base = make(
                "std_msgs/Header", *[0][:is_ros1], make("builtin_interfaces/Time", 1, 2), "car"
            )
            mount = make("geometry_msgs/Transform", vector(1.5), level)
            mounts = [make("geometry_msgs/TransformStamped", base, "left", mount)]
            write("/tf_static", EPOCH_NS, make("tf2_msgs/TFMessage", mounts), LATCHED)
        write("/robot_description", EPOCH_NS, make("std_msgs/String", "a car"), LATCHED)
        for i, (n, topic) in ((i, each) for i in range(count) for each in enumerate(topics)):
            eye, now = n % 2, EPOCH_NS + i * PERIOD_NS + n * 1000
            time = make("builtin_interfaces/Time", *divmod(stamp(i, eye), 10**9))
            header = make("std_msgs/Header", *[i][:is_ros1], time, EYES[eye])
            if topic.endswith("compressed"):
                data = cv2.imencode(f".{codec}", images(i, eye))[1].ravel()
                image = make("sensor_msgs/CompressedImage", header, codec, data)
            else:
                pixels = images(i, eye).repeat(1 if encoding == "mono8" else 3)
                layout = *images(i, eye).shape, encoding, 0, len(pixels) // HEIGHT
                image = make("sensor_msgs/Image", header, *layout, pixels)
            if (i, eye) not in skip:
                write(topic, now, image)
            p = np.array(projection(-25 * eye).split(), float)
            lens = (
                np.array([-0.1, 0, 0, 0, 0]),
                p.reshape(3, 4)[:, :3].ravel(),
                np.eye(3).ravel(),
                p,
            )
            roi = make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
            info = make(
                "sensor_msgs/CameraInfo", header, HEIGHT, WIDTH, "plumb_bob", *lens, 0, 0, roi
            )
            write(
                topic.removesuffix("/compressed").rpartition("/")[0] + "/camera_info", now + 1, info
            )
            write("/wheel", now + 2, make("car_msgs/Wheel", i))
            for k in range(5 * (imu and n == len(topics) - 1)):
                write("/imu", now + 3 + k * PERIOD_NS // 5, sample(header, 5 * i + k))
    return path


def bag_contents(path):
    """Each message as (topic, type, QoS or latching, time, bytes)."""
    with (rosbag1 if path.suffix == ".bag" else rosbag2).Reader(path) as reader:
        return [(c.topic, c.msgtype, c.ext, t, bytes(data)) for c, t, data in reader.messages()]


def contents(recording):
    """What must be equal if two recordings are the same."""
    frames = [
        (f.stamp_ns, f.left.shape, *(e.tobytes() for e in f.eyes)) for f in recording.frames()
    ]
    rig = recording.calibration
    cameras = rig and [
        np.r_[eye.width, eye.height, eye.k.flat, eye.d, eye.p.flat].round(6).tolist()
        for eye in rig.cameras
    ]
    stamps = np.array([frame[0] for frame in frames])
    return (
        frames,
        cameras,
        recording.truth and recording.truth.at(stamps)[0].poses.round(6).tolist(),
    )

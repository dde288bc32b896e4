"""One build for pip and for colcon, which reads its metadata from here."""

from glob import glob

from setuptools import find_packages, setup

EXTRAS = {
    # Community wheels of ROS 2 Jazzy. They would shadow a system ROS, so they are never required.
    "ros": [
        "ros-rclpy[fastrtps]==7.1.6",
        "ros-sensor-msgs==5.3.6",
        "ros-diagnostic-msgs==5.3.6",
        "ros-std-srvs==5.3.6",
    ],
    "gpu": ["cuda-bindings>=12.9.1"],  # earlier ones hold the GIL while they wait
    "train": [
        "torch>=2.9",
        "onnx>=1.17",
        "onnxscript>=0.5",
        "pydantic>=2",
        "safetensors>=0.4",
        "tensorboard",
    ],
    "evaluate": ["matplotlib>=3.5", "jinja2>=3"],
    "odometry": ["numba>=0.60", "threadpoolctl>=3.5"],
    "saliency": ["torch>=2.9", "transformers>=5"],
    "orbslam3": ["pyorbslam3==0.1.1"],
}
EXTRAS["test"] = [
    *(package for name, extra in EXTRAS.items() if name != "orbslam3" for package in extra),
    # Where ORB-SLAM3 has no wheel, its tests are skipped.
    *(f"{package}; python_version < '3.14'" for package in EXTRAS["orbslam3"]),
    "torch==2.13.0",
    "pytest>=7",
    "pytest-xdist>=3",
    "hypothesis>=6",
    "ruff==0.17.8",
    "mypy==2.5.0",
    "types-PyYAML",
    "types-tqdm",
    # Oracles and rivals.
    "evo>=1.38",
    "mcap-ros2-support",
    "onnxruntime",
    # TensorRT-RTX builds engines without a GPU, and the lean runtime shows the real signatures.
    *(f"tensorrt-rtx-cu13-{part}==1.7.1.116" for part in ("libs", "bindings")),
    *(f"tensorrt-lean-cu13-{part}==11.4.0.106" for part in ("libs", "bindings")),
]

setup(
    name="mfgan_ros",
    version="0.1.0",
    description="A ROS 2 node that makes night stereo video trackable for ORB-SLAM and DSO",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["mfgan_ros*"]),
    package_data={
        "mfgan_ros": ["py.typed", "models/*", "config/*.*", "config/*/*", "*/*.html", "*/*/*.npz"]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/mfgan_ros"]),
        ("share/mfgan_ros", ["package.xml"]),
        ("share/mfgan_ros/launch", glob("launch/*.py")),
        ("share/mfgan_ros/config", glob("config/*.*")),
        ("lib/mfgan_ros", ["resource/mfgan"]),
    ],
    install_requires=[
        "av>=17.1",  # the last with wheels for Python 3.10, and sets a video's rotation
        "isal>=1.6",
        "numpy>=1.21",
        "opencv-python-headless>=4.5",
        "openvino>=2025.1",
        "pillow>=9",
        "pyyaml>=5.4",
        "rosbags>=0.11",
        "scipy>=1.8",
        "simplejpeg>=1.7",
        "tqdm>=4.60",
    ],
    extras_require=EXTRAS,
    entry_points={"console_scripts": ["mfgan = mfgan_ros.cli:main"]},
)

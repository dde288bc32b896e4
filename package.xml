<?xml version="1.0"?>
<package format="3">
  <name>mfgan_ros</name>
  <version>0.1.0</version>
  <description>A ROS 2 node that makes night stereo video trackable for ORB-SLAM and DSO</description>
  <maintainer email="maintainers@users.noreply.mfganros.example">mfgan_ros maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>

  <!-- openvino, av, isal and simplejpeg come from pip: see docs/install.md. -->
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <!-- From Ubuntu 24.04 on, rosdep stops at a pip key unless pip may write to the system. -->
  <exec_depend condition="$ROS_DISTRO == humble or $PIP_BREAK_SYSTEM_PACKAGES == 1">python3-rosbags-pip</exec_depend>

  <test_depend>cv_bridge</test_depend>
  <test_depend>launch_xml</test_depend>
  <test_depend>message_filters</test_depend>
  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>ros2run</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>

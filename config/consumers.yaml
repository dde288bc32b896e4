# consumer:=NAME. The topics that each system reads; an output that is not named keeps its default.

orbslam2_ros1:  # ORB_SLAM2's own stereo example, through ros1_bridge
  left: /camera/left/image_raw
  right: /camera/right/image_raw

orbslam2: &ros2_ports  # the ROS 2 ports by alsora and zang09
  left: camera/left
  right: camera/right

orbslam3: *ros2_ports

dso:  # dso_ros is monocular, through ros1_bridge
  left: image
  parameters:
    look: steady

stella_vslam:
  left: camera/left/image_raw
  right: camera/right/image_raw

rtabmap: &rectified_pair
  left: left/image_rect
  right: right/image_rect
  left_info: left/camera_info
  right_info: right/camera_info

stereo_image_proc: *rectified_pair

isaac_ros:
  left: visual_slam/image_0
  right: visual_slam/image_1
  left_info: visual_slam/camera_info_0
  right_info: visual_slam/camera_info_1
  parameters:
    output_encoding: mono8  # it refuses bgr8

"""The plant as a ROS 2 node, and the motion that a bag holds. Only `node/` needs rclpy."""

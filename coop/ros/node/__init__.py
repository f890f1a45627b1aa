"""The node itself. These modules import rclpy, which the user's own ROS 2 provides."""

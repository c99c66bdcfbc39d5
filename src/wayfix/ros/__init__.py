"""The live ROS 2 node. Only `node`, `inputs`, `listener`, `outputs` and `bond` import rclpy.

A scan comes in on the `listener` thread, waits in `intake` for its transforms, crosses to the `worker` thread
and is localized in `live`. `broadcast` decides whether the result may steer the robot, and `reporter` sends
it through `outputs`. `session` joins these. The main thread is left with the lifecycle and the services.
"""

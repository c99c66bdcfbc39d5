"""How did the robot move? Wheels, gyro and lidar, which check and calibrate each other with no map."""

"""Uncertain poses, in the plane and in space.

A pose is a row of x, y and yaw. In space, z, pitch and roll follow, and the rotation is yaw, then pitch,
then roll, each about the axis that the last one left. A covariance is of those same entries.
"""

"""A simulated lidar robot with exact truth: worlds, routes through them, and the robot's faulty sensors."""

from wayfix.sim.lidar.route import Route
from wayfix.sim.lidar.scenes import Scene, aisles, building, corridor, loop, warehouse
from wayfix.sim.lidar.sensors import Kidnap, Lidar, Sample, Wheels, drive
from wayfix.sim.lidar.world import World, box

__all__ = [
    "Kidnap",
    "Lidar",
    "Route",
    "Sample",
    "Scene",
    "Wheels",
    "World",
    "aisles",
    "box",
    "building",
    "corridor",
    "drive",
    "loop",
    "warehouse",
]

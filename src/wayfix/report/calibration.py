"""What was learned of a robot, as the values to put in its URDF or its drivers."""

import math
from collections.abc import Mapping

_MEANINGS = {
    "scan_delay_s": ("Scans' delay (s)", "Subtract it from the stamps in the lidar's driver"),
    "sweep_time_s": ("Sweep (s)", "Over the number of beams, the driver's time_increment"),
    "mount_x_m": ("Lidar's x (m)", "The x of its joint's origin in the URDF, from the base"),
    "mount_y_m": ("Lidar's y (m)", "The y of that origin"),
    "mount_yaw_rad": ("Lidar's yaw (rad)", "The yaw of that origin"),
    "distance_scale": ("Distance scale", "Multiply the wheels' radius by it"),
    "turn_scale": ("Turn scale", "Divide the wheels' separation by it, and multiply by the distance scale"),
    "gyro_bias_rad_per_s": ("Gyro bias (rad/s)", "Subtract it from the yaw rate in the IMU's driver"),
    "gyro_scale": ("Gyro scale", "Multiply the yaw rate by it"),
    "drift_rad_per_m": ("Drift (rad/m)", "Turning that the odometry calls straight, as from unequal wheels"),
    "position_noise_m_over_1m": ("Position noise (m)", "The odometry's, over 1 m"),
    "yaw_noise_rad_over_1m": ("Heading noise (rad)", "The odometry's, over 1 m"),
    "yaw_noise_rad_over_1rad": ("Turn noise (rad)", "The odometry's, over a turn of 1 rad"),
    "range_noise_m": ("Range noise (m)", "How far a ray strays from its wall"),
    "wall_offset_m": ("Wall offset (m)", "How far whole walls are misdrawn"),
    "body_share": ("Own body", "The share of beams that meet the robot itself, and are left out"),
}


def learned_rows(learned: Mapping[str, float | None]) -> list[dict[str, str]]:
    """A row for each value that was measured, with its standard deviation where that is known."""
    rows = []
    for name, (figure, meaning) in _MEANINGS.items():
        if (value := learned.get(name)) is None:
            continue
        shown = f"{round(value, 3) + 0:.3f}"
        if (deviation := learned.get(f"{name}_deviation")) is not None:
            shown += f" ± {max(deviation, 0.001):.3f}"
        if name == "mount_yaw_rad":
            shown += f" ({round(math.degrees(value), 1) + 0:.1f}°)"
        rows.append({"Figure": figure, "Value": shown, "Use": meaning})
    return rows

"""The control loop that reaches for a moving target, and the calibration that it needs.

`calibrate` subtracts the background from five pictures a second, and fits the arm's capsules to the outlines.
Its priors are 1% a link, 1° a joint, and 1.5 cm and 5° for the camera.

Every 20 ms, `grasp` places the hand from the encoders, corrected by an outside observation if there is one. A
frame is matched with the arm's posture at its exposure, and the arm's silhouette is left out. A Kalman filter
predicts the target from the sightings that show all of it, and its outline gives its size and, for a cube,
its yaw. An attempt has five phases:

- Watch: the hand stays at its ready posture for 0.7 s, or less if the target would leave the reach.
- Wait: it goes to wait above the path of a target that will cross the reach in under 0.9 s.
- Approach: it meets the target where that will be, at its velocity, sideways first and then down. That takes
  the least time, from 0.4 s up, that needs 80% of the joints' limits.
- Close: it travels with the target. If the fingers are stuck on top, it backs off by 2.5 cm while they curl.
- Lift: it rises 6 cm, and holds. Fingers that are then under 5% open have closed on nothing.

The hand's velocity is the plan's, plus 10/s times its error. The fingers face down, and turn to a cube's
faces. With five joints position comes first, then tilt, then yaw. The controller is asked three times, each
for what the calibrated Jacobian says is left.

`Station.from_arm` takes these from a URDF:

- The gripper has two parallel fingers. They are where the URDF's own are, and have their stroke and speed if
  they slide. An arm with none gets 8 cm of opening, 10.5 cm past its flange.
- The table and the reach are the first place, from the base's height and straight ahead, where the fingers
  come down with room around them, clear of limits and singularities.
- The ready posture is 10 cm above the middle of that reach, and 5 cm short of it.
- The shapes are a capsule from each joint to the next, as thick as suits the arm's length.
"""

from wayfix.servo.calibration import CalibrationError, HandEyeCalibration
from wayfix.servo.loop import Attempt, grasp
from wayfix.servo.robot import Frame, Reading, Robot, RobotError
from wayfix.servo.self_calibration import calibrate
from wayfix.servo.station import Station, nao_station

__all__ = [
    "Attempt",
    "CalibrationError",
    "Frame",
    "HandEyeCalibration",
    "Reading",
    "Robot",
    "RobotError",
    "Station",
    "calibrate",
    "grasp",
    "nao_station",
]

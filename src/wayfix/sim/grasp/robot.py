"""A simulated arm and camera, behind the servo's Robot protocol."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np

from wayfix.arm import nao
from wayfix.arm.skeleton import body_name, mujoco
from wayfix.arrays import Array
from wayfix.servo.robot import Frame, Reading
from wayfix.servo.silhouette import OpenHandSkeleton
from wayfix.sim.grasp import scene
from wayfix.sim.grasp.passes import Pass, random_pass
from wayfix.sim.grasp.rendering import LARGEST, Renderer
from wayfix.sim.grasp.workcell import ModelErrors, Workcell, nao_workcell

PIXEL_NOISE = 3.0
"""The standard deviation of each channel of each pixel, in grey levels."""
NAO_ENCODER_STEP, ENCODER_STEP = 2 * np.pi / 2**12, 2 * np.pi / 2**16
OBJECT_POSE, OUT_OF_SIGHT = slice(-7, None), 10.0
"""The object's place in `qpos`, and the metres above the table at which it is kept until it is put down."""
OBSERVER_NOISE = 0.001
"""Metres along each axis, of the outside observation of the hand."""
WINDUP = 0.05
"""Radians by which a motor's set angle may run ahead of a joint that is held back."""
STEPS_A_COMMAND = round(1 / nao.COMMAND_RATE / scene.TIMESTEP)
STEPS_A_FRAME = round(1 / nao.FRAME_RATE / scene.TIMESTEP)


@dataclass(frozen=True, eq=False)
class Truth:
    """The physics at one command, for scoring. The servo never sees it."""

    time: float
    fingers: Array
    target: Array
    held: bool
    """Whether the object touches a finger, and not the table."""


class SimulatedRobot:
    """A `Robot` whose time passes when it is read. `truth` and `exposures` record what happened.

    With `moving` None the table is empty, as for calibration. Without `errors`, the camera and the arm are
    just as the robot believes. Its frames may be `grey`, and its hand `observed` from outside.
    """

    period = 1 / nao.COMMAND_RATE

    def __init__(
        self,
        workcell: Workcell,
        moving: Pass | None = None,
        seed: int = 0,
        *,
        errors: ModelErrors | None = None,
        grey: bool = False,
        observed: bool = False,
    ) -> None:
        station, errors = workcell.station, errors or ModelErrors()
        self.camera, self.workcell, self.errors = workcell.camera, workcell, errors
        self.limits, self.speeds = np.array([station.arm.lower, station.arm.upper]), station.speeds
        self._pass = moving or random_pass(0, 0.0, lane=workcell.lane)
        self._appears = moving.appears if moving else math.inf
        self.model = model = scene.build(self._pass, workcell, errors)
        self.data, self._still = mujoco.MjData(model), mujoco.MjData(model)
        self._grey, self._observed = grey, observed
        self._rng, self._pinch = np.random.default_rng(seed), errors.link_scale * station.pinch

        skeleton = OpenHandSkeleton(station)
        skeleton.place(station.ready)
        self.data.qpos[: skeleton.model.nq] = skeleton.data.qpos
        self._belt = skeleton.model.nq + np.arange(2)
        self._motors = model.jnt_qposadr[model.actuator_trnid[:, 0]]
        self._feed_forward = (model.actuator_biasprm[:, 2] / model.actuator_biasprm[:, 1])[:-1]
        self._grip, self._hand = skeleton.driven[-1], model.body(body_name(station.arm.hand)).id
        # NAO's RHand turns the hand's own link as the fingers close.
        self._wrist = model.body_parentid[self._hand] if workcell.is_nao else self._hand
        self._fingers = {model.body(j.child).id for j in skeleton.moving if j.name not in station.arm.names}
        self._encoder_step = NAO_ENCODER_STEP if workcell.is_nao else ENCODER_STEP
        self._set, self._rates = self.data.qpos[self._motors], np.zeros(len(self._motors))
        self._steps, self._delivered = 0, -1
        self.data.joint("object").qvel[:2] = self._pass.state(0)[1]
        self.truth: list[Truth] = []
        self.exposures: list[Array] = []
        """MuJoCo's `qpos` at each frame."""

    def read(self) -> Reading:
        """Run the physics for one period, and read the encoders."""
        data, surface = self.data, self._pass.state(self.data.time + self.period / 2)[1]
        if data.time < self._appears + self.period and self._appears:
            data.qpos[OBJECT_POSE], data.joint("object").qvel = self.model.qpos0[OBJECT_POSE], 0
            data.joint("object").qpos[2] += OUT_OF_SIGHT * (data.time < self._appears)
        for _ in range(STEPS_A_COMMAND):
            data.qpos[self._belt], data.qvel[self._belt] = 0, surface
            self._step()
        mujoco.mj_kinematics(self.model, data)
        hand, time = data.xpos[self._hand].copy(), self._steps * scene.TIMESTEP
        fingers = hand + data.xmat[self._wrist].reshape(3, 3) @ self._pinch
        self.truth.append(Truth(time, fingers, data.body("object").xpos.copy(), self._held()))
        *q, grip = np.round(data.qpos[self._motors] / self._encoder_step) * self._encoder_step
        observed = self._rng.normal(hand, OBSERVER_NOISE) if self._observed else None
        return Reading(time, np.array(q), observed, float(grip / self._grip.upper))

    def frame(self) -> Frame | None:
        """The newest frame that has had time to arrive. It is drawn only when it is asked for."""
        newest = (self._steps - round(nao.CAMERA_DELAY / scene.TIMESTEP)) // STEPS_A_FRAME
        if newest <= self._delivered:
            return None
        self._delivered = newest
        return Frame(newest / nao.FRAME_RATE + self.errors.delay, self.picture(newest))

    def move(self, speeds: Array, closed: bool) -> None:
        """Set the speeds that the motors' inner loops hold."""
        grip = self._grip.speed
        self._rates = np.append(np.clip(speeds, -self.speeds, self.speeds), -grip if closed else grip)

    def stop(self) -> None:
        self._rates[:-1] = 0

    def picture(self, index: int) -> Array:
        """What the robot's camera gives for this exposure, with its noise."""
        image = self.view(index)
        start = self._rng.integers(len(_noise()) - image.size)
        return cv2.add(image, _noise()[start : start + image.size].reshape(image.shape), dtype=cv2.CV_8U)

    def view(self, index: int) -> Array:
        """An exposure of the robot's camera, grey or BGR, before any noise."""
        image = self.draw(index, "robot", self.camera.size)
        return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if self._grey else image

    def draw(self, index: int, camera: str, size: tuple[int, int]) -> Array:
        """An exposure as the camera "robot" or "onlooker" sees it."""
        self._still.qpos[:] = self.exposures[index]
        return renderer().draw(self.model, self._still, camera, size)

    def _step(self) -> None:
        """The inner loop: each motor's set angle moves at the asked speed, which is also fed forward."""
        data, (lower, upper) = self.data, self.limits
        if self._steps % STEPS_A_FRAME == 0:
            self.exposures.append(data.qpos.copy())
        q, moved = data.qpos[self._motors[:-1]], self._set + self._rates * scene.TIMESTEP
        least, most = np.maximum(lower, q - WINDUP), np.minimum(upper, q + WINDUP)
        self._set[:-1] = np.minimum(np.maximum(moved[:-1], least), most)  # np.clip is slower
        self._set[-1] = min(max(moved[-1], 0.0), self._grip.upper)
        data.ctrl[:] = self._set
        data.ctrl[:-1] += self._rates[:-1] * self._feed_forward
        mujoco.mj_step(self.model, data)
        self._steps += 1

    def _held(self) -> bool:
        pairs = self.model.geom_bodyid[self.data.contact.geom]
        touching = pairs[(pairs == self.model.body("object").id).any(axis=1)].ravel().tolist()
        return self.model.body("belt").id not in touching and not self._fingers.isdisjoint(touching)


class SimulatedNao(SimulatedRobot):
    """A `SimulatedRobot` in NAO's workcell, with the same `options`."""

    def __init__(self, moving: Pass | None = None, seed: int = 0, **options: Any) -> None:
        super().__init__(nao_workcell(), moving, seed, **options)


@cache
def _noise() -> Array:
    """Several frames' worth, from which each frame takes a random stretch: drawing it anew is slow."""
    noise = np.random.default_rng(0).normal(0, PIXEL_NOISE, 4 * math.prod(LARGEST))
    return noise.round().astype(np.int8)


@cache
def renderer() -> Renderer:
    """The process's one renderer, since every scene has the same texture."""
    return Renderer(scene.build(random_pass(0, 0.1), nao_workcell(), ModelErrors()))

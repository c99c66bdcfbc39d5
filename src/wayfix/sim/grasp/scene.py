"""The MuJoCo model: the arm and its motors, the table, and one loose object."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from wayfix.arm import gripper, nao
from wayfix.arm.skeleton import Joint, Skeleton, body_name, mujoco
from wayfix.arrays import Array
from wayfix.servo.calibration import with_errors
from wayfix.servo.station import NAO_HEAD, Station
from wayfix.sim.grasp.passes import Pass
from wayfix.sim.grasp.workcell import ModelErrors, Workcell
from wayfix.vision import look_at

TIMESTEP = 1 / 300
"""Six steps to a command, and ten to a frame."""
OBJECT_MASS, FRICTION = 0.02, 0.8
ROLLING_FRICTION = 0.002
"""Metres, on the table only: its rubber keeps a ball from rolling away."""
NAO_MOTOR, NAO_GRIP, PLAIN_GRIP = (60.0, 1.2, 0.004), (2.0, 0.03, 5e-5), (4000.0, 40.0, 0.1)
"""A `Motor`'s stiffness, damping and rotor."""
BANDWIDTH, ROTOR_SHARE, LEAST_ROTOR = 50.0, 0.3, 0.004
"""Of the motors of any other arm: rad/s, and the rotor's inertia as a share of the load's and in kg m^2."""
NAO_TABLE_TOP = (0.05, 0.49, 0.5)
"""Metres to its near and its far edge, and to either side."""
CONTACT_TIME = 0.008
"""The time constant of contacts and of the fingers' coupling: MuJoCo needs over two steps."""
ARM, OBJECT, TABLE = 1, 2, 4
"""Collision bits. Each of the three touches the other two, and the arm does not touch itself."""
WHITE, GREY, BLUE = (0.9, 0.9, 0.92, 1), (0.55, 0.57, 0.6, 1), (0.2, 0.45, 0.75, 1)
TEXELS = 256

Geom = mujoco.mjtGeom
SOLIDS = {"ball": Geom.mjGEOM_SPHERE, "cylinder": Geom.mjGEOM_CYLINDER, "cube": Geom.mjGEOM_BOX}


class Motor(NamedTuple):
    """The gains of its own loop, its geared rotor's inertia, and the most force or torque that it gives."""

    stiffness: float
    damping: float
    rotor: float
    effort: float


def build(moving: Pass, workcell: Workcell, errors: ModelErrors) -> "mujoco.MjModel":
    """The scene. Its joints are the arm's and the fingers', the table's two, and last the object's."""
    station, joints = workcell.station, _true_joints(workcell.station, errors)
    spec = Skeleton(joints, station.arm.base).spec()
    spec.option.timestep, spec.option.integrator = TIMESTEP, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10
    fingers = {joint.child for joint in joints if joint.moves and joint.name not in station.arm.names}
    pedestal = {joint.parent for joint in joints[: 1 + joints.index(_arm_joints(joints, station)[1])]}
    for shape in station.shapes:
        _solid(
            spec.body(body_name(shape.link)),
            0 if shape.link in pedestal else ARM,
            type=Geom.mjGEOM_CAPSULE,
            size=[shape.radius, 0, 0],
            mass=shape.mass,
            fromto=errors.link_scale * np.array([*shape.start, *shape.end]),
            rgba=GREY if shape.link in fingers else WHITE,
        )
    motors = _nao_motors(joints) if workcell.is_nao else _fitted_motors(spec, joints, station)
    for joint in joints:
        if joint.name in motors:
            _drive(spec, joint, motors[joint.name])
        elif joint.moves:
            _couple(spec, joint, motors)
    _add_table(spec, workcell)
    _add_object(spec, moving, station.table)
    if workcell.is_nao:
        _add_body(spec)
    _add_lights_and_cameras(spec, workcell, workcell.camera.pose @ errors.camera)
    return spec.compile()


def _arm_joints(joints: Sequence[Joint], station: Station) -> list[Joint]:
    return [joint for joint in joints if joint.name in station.arm.names]


def _true_joints(station: Station, errors: ModelErrors) -> list[Joint]:
    """With every link after the first joint scaled, and the offsets of the arm's revolute joints."""
    names = [joint.name for joint in station.joints]
    offsets, scales = np.zeros(len(names)), np.ones(len(names))
    offsets[[names.index(name) for name in station.arm.names]] = errors.offsets
    offsets *= [joint.kind == "revolute" for joint in station.joints]
    scales[names.index(station.arm.names[0]) + 1 :] = errors.link_scale
    return with_errors(station.joints, names, offsets, scales)


def _nao_motors(joints: Sequence[Joint]) -> dict[str, Motor]:
    return {
        joint.name: Motor(*(NAO_GRIP if joint.name == nao.GRIP else NAO_MOTOR), joint.effort)
        for joint in joints
        if not joint.mimic
    }


def _fitted_motors(spec: "mujoco.MjSpec", joints: Sequence[Joint], station: Station) -> dict[str, Motor]:
    """Motors that bear the links' weight, with loops that suit the inertia at the ready posture.

    The links' masses are made up, so a motor whose URDF effort could not accelerate them is given more.
    """
    for body in spec.bodies[1:]:
        body.gravcomp = 1.0
    model, motors = spec.compile(), {}
    data = mujoco.MjData(model)
    rows = [model.joint(name).id for name in station.arm.names]
    data.qpos[rows] = station.ready
    mujoco.mj_forward(model, data)
    for joint, row, acceleration in zip(_arm_joints(joints, station), rows, station.accelerations):
        forces = np.empty(model.nv)
        mujoco.mj_mulM(model, data, forces, np.eye(model.nv)[row])
        rotor = ROTOR_SHARE * forces[row] + LEAST_ROTOR
        inertia = forces[row] + rotor
        effort = max(joint.effort, 3 * inertia * acceleration)
        motors[joint.name] = Motor(BANDWIDTH**2 * inertia, 2 * BANDWIDTH * inertia, rotor, effort)
    return motors | {gripper.GRIP: Motor(*PLAIN_GRIP, gripper.FINGER_FORCE)}


def _solid(body: "mujoco.MjsBody", kind: int, rolling: float = 0.0, **attributes: object) -> None:
    body.add_geom(
        contype=kind,
        conaffinity=(ARM | OBJECT | TABLE) & ~kind if kind else 0,
        condim=6 if rolling else 3,
        friction=[FRICTION, rolling, rolling],
        solref=[CONTACT_TIME, 1],
        **attributes,
    )


def _drive(spec: "mujoco.MjSpec", joint: Joint, motor: Motor) -> None:
    """A motor that pulls toward a set angle, with no more than its effort."""
    hinge = spec.joint(joint.name)
    hinge.armature = motor.rotor
    if math.isfinite(joint.upper - joint.lower):
        hinge.range = [joint.lower, joint.upper]
    drive = spec.add_actuator(name=joint.name, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    drive.biastype = mujoco.mjtBias.mjBIAS_AFFINE
    if math.isfinite(motor.effort):
        drive.forcerange = [-motor.effort, motor.effort]
    drive.gainprm[0], drive.biasprm[1], drive.biasprm[2] = motor.stiffness, -motor.stiffness, -motor.damping


def _couple(spec: "mujoco.MjSpec", joint: Joint, motors: dict[str, Motor]) -> None:
    """A mimic joint, such as a finger's, has no motor of its own: it follows its leader's."""
    assert joint.mimic is not None
    spec.joint(joint.name).armature = motors[joint.mimic.leader].rotor
    link = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=joint.name, name2=joint.mimic.leader)
    link.data[:2], link.solref = [joint.mimic.offset, joint.mimic.multiplier], [CONTACT_TIME, 1]
    link.solimp[:2] = 0.99, 0.999


def _add_table(spec: "mujoco.MjSpec", workcell: Workcell) -> None:
    """A slab that the simulator keeps in place but gives a velocity, so that it drags by friction alone."""
    texture = spec.add_texture(name="belt", type=mujoco.mjtTexture.mjTEXTURE_2D, width=TEXELS, height=TEXELS)
    texture.nchannel, texture.data = 3, _table_texture().tobytes()
    spec.add_material(name="belt", specular=0).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "belt"
    lane = workcell.lane
    near, far, side = NAO_TABLE_TOP if workcell.is_nao else (lane.ahead[0] / 4, lane.ahead[1] + 0.35, 0.8)
    centre = [*lane.to_base((near + far) / 2, lane.middle), workcell.station.table - 0.01]
    belt = spec.worldbody.add_body(name="belt", pos=centre)
    for name, axis in ("belt x", nao.X), ("belt y", nao.Y):
        belt.add_joint(name=name, type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis)
    slab = {"type": Geom.mjGEOM_BOX, "size": [(far - near) / 2, side, 0.01], "euler": [0, 0, lane.facing]}
    _solid(belt, TABLE, ROLLING_FRICTION, mass=1000, material="belt", **slab)


@cache
def _table_texture() -> Array:
    """Pale rubber, blotched at two scales."""
    rng = np.random.default_rng(0)
    blotches = [cv2.resize(rng.normal(size=(cells, cells, 3)), (TEXELS, TEXELS)) for cells in (16, 128)]
    return np.clip(228 + 3 * blotches[0] + 9 * (blotches[0] + blotches[1])[..., :1], 0, 255).astype(np.uint8)


def _add_object(spec: "mujoco.MjSpec", moving: Pass, table: float) -> None:
    half = moving.size / 2
    body = spec.worldbody.add_body(
        name="object", pos=[*moving.state(0)[0], table + half], euler=[0, 0, moving.yaw]
    )
    body.add_freejoint(name="object")
    _solid(
        body, OBJECT, type=SOLIDS[moving.shape], size=[half] * 3, mass=OBJECT_MASS, rgba=[*moving.colour, 1]
    )


def _add_body(spec: "mujoco.MjSpec") -> None:
    """What is only looked at: the body and head."""
    world, (yaw, pitch) = spec.worldbody, NAO_HEAD
    look = {"contype": 0, "conaffinity": 0, "group": 1, "type": Geom.mjGEOM_ELLIPSOID}
    world.add_geom(pos=[-0.005, 0, 0.04], size=[0.052, 0.075, 0.095], rgba=WHITE, **look)
    world.add_geom(pos=[-0.01, 0, -0.12], size=[0.045, 0.07, 0.12], rgba=GREY, **look)
    head = world.add_body(pos=nao.HEAD[0].xyz, euler=[0, pitch, yaw])
    head.add_geom(pos=[0, 0, 0.05], size=[0.058, 0.062, 0.052], rgba=WHITE, **look)
    for side in (-1, 1):
        head.add_geom(pos=[0.048, 0.024 * side, 0.05], size=[0.008] * 3, rgba=BLUE, **look)


def _add_lights_and_cameras(spec: "mujoco.MjSpec", workcell: Workcell, optical: Array) -> None:
    """Shadows and multisampling are off, since software draws them thirty times more slowly."""
    world = spec.worldbody
    sun = world.add_light(pos=[0, 0, 100], dir=[0, 0, -1], diffuse=[0.35] * 3, specular=[0] * 3)
    sun.castshadow = False
    visual = spec.visual
    lamp = visual.headlight
    lamp.ambient, lamp.diffuse, lamp.specular = [0.4] * 3, [0.3] * 3, [0] * 3
    visual.quality.offsamples, visual.quality.shadowsize = 0, 0
    visual.quality.numslices, visual.quality.numstacks, visual.quality.numquads = 16, 8, 1
    spec.stat.extent = 1.0
    lane, table = workcell.lane, workcell.station.table
    size = 1.0 if workcell.is_nao else max(2.0, 5.5 * lane.ahead[1])
    eye = [*lane.to_base(0.55 * size, lane.middle - 0.24 * size), table + 0.27 * size]
    onlooker = look_at(eye, [*lane.to_base(lane.ahead[0] / 1.5, lane.middle), table + 0.13])
    for name, pose, angle in (
        ("robot", optical, math.degrees(nao.FIELD_OF_VIEW[1])),
        ("onlooker", onlooker, 40),
    ):
        axes = [*pose[:3, 0], *-pose[:3, 1]]  # MuJoCo's cameras have y up, and look along -z
        world.add_camera(name=name, pos=pose[:3, 3], xyaxes=axes, fovy=angle)

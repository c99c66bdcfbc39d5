"""Controllers that several test modules share, trained once."""

from functools import cache
from pathlib import Path

from wayfix.arm import nao, random_moves, train
from wayfix.formats.controllers import read_controller
from wayfix.sim.grasp.workcell import EXAMPLE_URDF

ROOT = Path(__file__).parents[2]
FIVE_JOINTS, SEVEN_JOINTS = ROOT / "tests/arm/five_joints.urdf", EXAMPLE_URDF
STORED = ROOT / "tests/stored/0.2.0/controller.npz"
"""NAO's, as version 0.2.0 trained and wrote it."""


@cache
def stored_controller():
    return read_controller(STORED)


@cache
def nao_controller():
    return train(random_moves(nao.right_arm(), 2000))


def planar_urdf(second=0.2, extra=""):
    """Two links in the plane z = 0, of 0.3 m and `second`, with a mesh that is not there."""
    limit = '<axis xyz="0 0 1"/><limit lower="-2" upper="2" velocity="3" effort="5"/>'
    return f"""<?xml version="1.0"?>
<robot name="planar">
  <link name="world"/><link name="fore"/><link name="tip"/>
  <link name="upper"><visual><geometry><mesh filename="package://gone/upper.dae"/></geometry></visual></link>
  <joint name="shoulder" type="revolute"><parent link="world"/><child link="upper"/>{limit}</joint>
  <joint name="elbow" type="revolute">
    <parent link="upper"/><child link="fore"/><origin xyz="0.3 0 0"/>{limit}{extra}
  </joint>
  <joint name="end" type="fixed"><parent link="fore"/><child link="tip"/><origin xyz="{second} 0 0"/></joint>
</robot>
"""

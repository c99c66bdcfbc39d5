import math

import numpy as np
import pytest

pytest.importorskip("mujoco")

from tests.arm.trained import SEVEN_JOINTS, planar_urdf
from wayfix.errors import InputError
from wayfix.formats.urdf import read_arm


@pytest.fixture
def urdf(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "arm.urdf").write_text(text, encoding=encoding)
        return tmp_path / "arm.urdf"

    return write


@pytest.mark.parametrize(
    "before, encoding", [("", "utf-8"), ("\n  ", "utf-8"), ("", "utf-8-sig"), ("", "utf-16")]
)
def test_an_arm_is_read_without_its_meshes(urdf, before, encoding):
    arm = read_arm(urdf(before + planar_urdf(), encoding))
    assert (arm.base, arm.hand, arm.names) == ("world", "tip", ("shoulder", "elbow"))
    np.testing.assert_allclose(arm.position([math.pi / 2, -math.pi / 2]), [0.2, 0.3, 0], atol=1e-12)
    np.testing.assert_array_equal([arm.lower, arm.upper, arm.speeds], [[-2, -2], [2, 2], [3, 3]])


def test_roll_pitch_and_yaw_are_about_fixed_axes(urdf):
    text = planar_urdf().replace('xyz="0.3 0 0"', f'xyz="0.3 0 0" rpy="{math.pi / 2} 0 {math.pi / 2}"')
    np.testing.assert_allclose(read_arm(urdf(text)).position([0, math.pi / 2]), [0.3, 0, 0.2], atol=1e-12)


def test_mimic_and_continuous_joints(urdf):
    text = planar_urdf(extra='<mimic joint="shoulder" multiplier="-1"/>').replace("revolute", "continuous")
    arm = read_arm(urdf(text))
    assert (arm.names, arm.upper[0]) == (("shoulder",), math.pi)
    np.testing.assert_allclose(arm.position([math.pi / 2]), [0.2, 0.3, 0], atol=1e-12)


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ("</robot>", "", "not valid XML"),
        ('<link name="fore"/>', "", "'fore', and there is no such link"),
        ("0.3 0 0", "0,3 0 0", "'elbow'.*must hold 3 number"),
        ('lower="-2"', 'lower="2"', "'shoulder' has no room"),
        ('xyz="0 0 1"', 'xyz="0 0 0"', "axis is 0 0 0"),
        ('xyz="0 0 1"', 'xyz="0 0 1e-20"', "axis is 0 0 0"),
        ('"elbow"', '"shoulder"', "earlier joint"),
        ('"fixed"', '"welded"', "type 'welded'"),
        ('"revolute"', '"fixed"', "no joint moves"),
        ("<link", '<x:property xmlns:x="http://ros.org/wiki/xacro"/><link', "xacro template"),
    ],
)
def test_a_broken_file_names_the_cause(urdf, old, new, cause):
    with pytest.raises(InputError, match=rf"arm\.urdf: .*{cause}"):
        read_arm(urdf(planar_urdf().replace(old, new)))


def test_the_hand_is_the_tool_centre_point_or_else_what_carries_the_fingers(urdf):
    text = SEVEN_JOINTS.read_text()
    assert (
        read_arm(SEVEN_JOINTS).hand == read_arm(urdf(text.replace('"hand"', '"flange"'))).hand == "hand_tcp"
    )
    assert read_arm(urdf(text.replace("hand_tcp", "marker"))).hand == "hand"


def test_links_that_make_no_arm_are_named(urdf):
    with pytest.raises(InputError, match=r"no link 'tipp'\. The nearest names are tip"):
        read_arm(urdf(planar_urdf()), hand="tipp")
    with pytest.raises(InputError, match="'upper' does not hang from 'tip'"):
        read_arm(urdf(planar_urdf()), hand="upper", base="tip")

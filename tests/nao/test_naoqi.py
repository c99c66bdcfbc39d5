from functools import partial

import numpy as np
import pytest

pytest.importorskip("mujoco")
pytest.importorskip("qi")

from tests.arm.trained import stored_controller
from tests.nao.services import Stand
from wayfix.errors import InputError
from wayfix.formats.calibrations import read_calibration
from wayfix.formats.controllers import write_controller
from wayfix.nao import link, naoqi, video
from wayfix.servo import grasp, nao_station
from wayfix.sim.grasp.passes import random_pass
from wayfix.sim.grasp.robot import SimulatedNao
from wayfix.sim.grasp.trials import score
from wayfix.sim.grasp.workcell import ModelErrors


@pytest.fixture
def stand(monkeypatch, request):
    monkeypatch.setattr(link, "REPLY_TIME", 5.0)  # a busy test machine is not a dead link
    monkeypatch.setattr(video, "PATIENCE", 5000)
    speed, errors = getattr(request, "param", (0.05, None))
    stand = Stand(SimulatedNao(random_pass(0, speed), errors=errors))
    yield stand
    stand.motion.answering.set()
    stand.video.answering.set()
    stand.session.close()


def attempt_on(stand):
    with naoqi.connect(stand.address, clock=stand) as robot:
        return grasp(robot, stored_controller(), nao_station(), wait=8)


def test_it_grasps_through_qi_slowly_protected_and_within_the_robots_own_limits(stand):
    stand.motion.limits["RElbowYaw"][0] = -0.65
    attempt = attempt_on(stand)
    assert not attempt.stopped and score(stand.simulator, attempt).grasped
    assert all(share <= 0.3 + 1e-6 and protected for _, share, protected in stand.motion.commands)
    assert min(angles.get("RElbowYaw", 0) for angles, _, _ in stand.motion.commands) == pytest.approx(-0.65)
    assert sum("HeadYaw" in angles for angles, _, _ in stand.motion.commands) == 1
    assert not stand.video.streams


@pytest.mark.parametrize(
    "fault, reason",
    [
        (lambda stand: setattr(stand.video, "frozen", True), "frames are stale"),
        (lambda stand: stand.session.close(), "link to the robot failed"),
        (lambda stand: stand.motion.angles.update(HeadYaw=0.0), "head moved"),
        (lambda stand: stand.motion.angles.update(RElbowRoll=1.7), "outside the trained range"),
    ],
)
def test_a_fault_stops_the_arm(stand, fault, reason):
    stand.fault = fault
    attempt = attempt_on(stand)
    assert reason in attempt.stopped
    assert attempt.ticks[-1].phase == "approach" and stand.now < stand.fault_time + 0.5
    stand.sleep(0.3)
    assert np.abs(stand.simulator.data.qvel[:5]).max() < 0.02


@pytest.mark.parametrize(
    "service, reason", [("motion", "link to the robot failed"), ("video", "frames are stale")]
)
def test_a_service_that_falls_silent_stops_the_arm(stand, monkeypatch, service, reason):
    def fall_silent(stand):
        getattr(stand, service).answering.clear()
        monkeypatch.setattr(*{"motion": (link, "REPLY_TIME", 0.1), "video": (video, "PATIENCE", 2)}[service])

    stand.fault = fall_silent
    attempt = attempt_on(stand)
    assert reason in attempt.stopped and stand.now < stand.fault_time + 0.5
    stand.sleep(0.3)
    assert np.abs(stand.simulator.data.qvel[:5]).max() < 0.02


@pytest.mark.parametrize(
    "service, setting, value, cause",
    [
        ("motion", "can_protect", False, "collision protection"),
        ("life", "state", "solitary", "Autonomous Life is on"),
        ("video", "full", True, "refused a subscription"),
    ],
)
def test_a_robot_that_is_not_ready_is_not_powered_up(stand, service, setting, value, cause):
    setattr(getattr(stand, service), setting, value)
    with pytest.raises(InputError, match=cause):
        attempt_on(stand)
    assert not stand.motion.commands and not stand.motion.stiff and not stand.video.streams


TURNED = ModelErrors.random(0.08, 5, np.random.default_rng(0))


@pytest.mark.parametrize("stand", [(0.0, TURNED)], indirect=True)
def test_the_command_calibrates_and_drives_the_robot_at_the_address(stand, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(naoqi, "connect", partial(naoqi.connect, clock=stand))
    stand.session.unregisterService(stand.life_id)  # a robot need not run it
    write_controller(tmp_path / "nao.npz", stored_controller())
    result = cli(
        "grasp", "--nao", stand.address, "--controller", tmp_path / "nao.npz", "-o", tmp_path / "out"
    )
    assert result.status == 0 and "closed and lifted" in result.out
    assert stand.simulator.truth[-1].held
    found = read_calibration(tmp_path / "out/calibration.yaml").camera_pose
    np.testing.assert_allclose(found, stand.simulator.camera.pose @ TURNED.camera, atol=0.015)


def test_an_address_is_never_made_up():
    assert link.naoqi_url("127.0.0.1") == "tcp://127.0.0.1:9559"
    for address in ("", " ", ":9559", "tcp://"):
        with pytest.raises(InputError, match="not a NAO's address"):
            link.naoqi_url(address)

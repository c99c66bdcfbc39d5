"""NAOqi's services on loopback, through the real qi library, backed by the simulator.

The simulator's time passes when the adapter sleeps, so a busy machine changes nothing.
"""

import threading

import numpy as np
import qi

from wayfix.arm import nao

EPOCH = 1_700_000_000
"""The robot's clock has nothing to do with ours."""


class Stand:
    """A server on a free loopback port, and the adapter's clock. `fault` is called as the arm sets off."""

    def __init__(self, simulator):
        self.simulator, self.now, self.fault = simulator, 0.0, None
        self.motion, self.video, self.life = Motion(simulator), Video(), Life()
        self.session = qi.Session()
        self.session.listenStandalone("tcp://127.0.0.1:0")
        self.session.registerService("ALMotion", self.motion)
        self.session.registerService("ALVideoDevice", self.video)
        self.life_id = self.session.registerService("ALAutonomousLife", self.life)
        self.address = next(url for url in self.session.endpoints() if url.startswith("tcp://127.0.0.1:"))
        self._lagging = self.motion.wanted.copy()
        self._reached = self._lagging[:5].copy()
        self.sleep(0.1)

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        for _ in range(round(seconds / self.simulator.period)):
            self._command()
            reading = self.simulator.read()
            self.now = reading.time
            self.motion.angles.update(zip(self.motion.arm, reading.q.tolist()), RHand=reading.grip)
            if not self.video.frozen and (frame := self.simulator.frame()):
                self.video.latest = frame
            if self.fault and np.abs(self.simulator.data.qvel[:5]).max() > 0.3 and self.now > 1:
                self.fault(self)
                self.fault, self.fault_time = None, self.now

    def _command(self):
        """The motors head for the set angles of one period ago, at the asked share of their speed."""
        wanted, self._lagging = self._lagging, self.motion.wanted.copy()
        most = self.motion.share * self.simulator.speeds * self.simulator.period
        step = np.clip(wanted[:5] - self._reached, -most, most)
        self._reached += step
        self.simulator.move(step / self.simulator.period, closed=wanted[5] < 0.5)


class Motion:
    def __init__(self, simulator):
        self.arm = list(nao.right_arm().names)
        self.angles = dict(zip(self.arm, simulator.read().q.tolist()), HeadYaw=0.0, HeadPitch=0.0, RHand=1.0)
        self.limits = dict(zip(self.arm, np.vstack([simulator.limits, simulator.speeds]).T.tolist()))
        self.wanted, self.share = np.array([*(self.angles[name] for name in self.arm), 1.0]), 0.0
        self.can_protect, self.protected, self.commands = True, False, []
        self.breathing, self.idling, self.stiff = {"Head", "RArm"}, {"Head", "RArm"}, set()
        self.answering = threading.Event()
        self.answering.set()

    def getLimits(self, name):
        return [[*self.limits[name], 1.0]]

    def setCollisionProtectionEnabled(self, chain, enable):
        self.protected = self.can_protect and chain in ("Arms", "RArm") and enable
        return True

    def getCollisionProtectionEnabled(self, chain):
        return self.protected

    def setBreathEnabled(self, chain, enable):
        (self.breathing.add if enable else self.breathing.discard)(chain)

    def setIdlePostureEnabled(self, chain, enable):
        (self.idling.add if enable else self.idling.discard)(chain)

    def stiffnessInterpolation(self, chain, stiffness, seconds):
        assert self.protected and chain not in self.breathing | self.idling and seconds >= 0.5
        self.stiff.add(chain)

    def getAngles(self, names, use_sensors):
        self.answering.wait()
        return [self.angles[name] for name in names]

    def setAngles(self, names, angles, share):
        assert self.stiff == {"Head", "RArm"}
        self.commands.append((dict(zip(names, angles)), share, self.protected))
        self.share = share
        for name, angle in zip(names, angles):
            if name.startswith("Head"):
                self.angles[name] = angle
            else:
                self.wanted[[*self.arm, nao.GRIP].index(name)] = angle


class Life:
    state = "disabled"

    def getState(self):
        return self.state


@qi.multiThreaded()
class Video:
    def __init__(self):
        self.latest, self.frozen, self.streams = None, False, {}
        self.full, self.answering = False, threading.Event()
        self.answering.set()

    def subscribeCamera(self, name, camera, resolution, colour_space, rate):
        if self.full:
            return ""
        self.streams[f"{name}_0"] = (camera, resolution, colour_space, rate)
        return f"{name}_0"

    def unsubscribe(self, stream):
        return self.streams.pop(stream, None) is not None

    @qi.bind("(iiiiiir)", [qi.String])  # "r" sends raw bytes, as a robot does
    def getImageRemote(self, stream):
        assert self.streams[stream] == (1, 1, 13, 30)
        self.answering.wait()
        frame = self.latest
        seconds, microseconds = divmod(round(frame.time * 1e6), 10**6)
        return 320, 240, 3, 13, EPOCH + seconds, microseconds, frame.image.tobytes()

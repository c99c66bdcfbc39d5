"""Pictures of a MuJoCo scene, with no display."""

import atexit
import os
import sys
from importlib import import_module

import cv2
import numpy as np

from wayfix.arm.skeleton import mujoco
from wayfix.arrays import Array
from wayfix.errors import MissingExtraError

LARGEST = (640, 480)
NO_OPENGL = (
    "MuJoCo found no OpenGL to render with ({cause}). On Debian or Ubuntu, leave MUJOCO_GL unset and run: "
    "sudo apt install libegl1 libopengl0 libgl1-mesa-dri"
)


class Renderer:
    """Draws any scene that has the textures of `model`, on the thread that made it.

    On Linux it uses EGL, which needs no display, unless MUJOCO_GL names another way.
    """

    def __init__(self, model: "mujoco.MjModel") -> None:
        headless = sys.platform == "linux" and not os.environ.get("MUJOCO_GL")
        try:
            self._opengl = (import_module("mujoco.egl") if headless else mujoco).GLContext(*LARGEST)
            self._opengl.make_current()
            self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        except Exception as error:  # PyOpenGL, EGL and MuJoCo each have their own way to say so
            raise MissingExtraError(NO_OPENGL.format(cause=f"{error}"[:120])) from None
        atexit.register(self._opengl.free)  # left to the collector, it outlives the module that frees it
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene, self._options = mujoco.MjvScene(model, maxgeom=500), mujoco.MjvOption()
        self._view = mujoco.MjvCamera()
        self._view.type = mujoco.mjtCamera.mjCAMERA_FIXED

    def draw(
        self, model: "mujoco.MjModel", data: "mujoco.MjData", camera: str, size: tuple[int, int]
    ) -> Array:
        """A BGR picture, of `size` (width, height), of the model at `data.qpos`."""
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_camlight):
            stage(model, data)
        self._opengl.make_current()
        self._view.fixedcamid = model.camera(camera).id
        self._options.geomgroup[1] = camera != "robot"  # NAO's is inside its head's plain shape
        mujoco.mjv_updateScene(
            model, data, self._options, None, self._view, mujoco.mjtCatBit.mjCAT_ALL, self._scene
        )
        viewport, rgb = mujoco.MjrRect(0, 0, *size), np.empty((size[1], size[0], 3), np.uint8)
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(rgb, None, viewport, self._context)
        return cv2.cvtColor(cv2.flip(rgb, 0), cv2.COLOR_RGB2BGR)

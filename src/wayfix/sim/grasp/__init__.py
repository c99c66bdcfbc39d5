"""The grasping scene in MuJoCo: an arm at a table that carries a loose object past it.

- NAO has V5's dimensions and limits of angle, speed and effort, in plain shapes, with a fixed torso and
  12-bit encoders. One motor closes all its fingers. docs/grasping.md has its table and camera.
- Another arm has the station's shapes, with made-up masses, motors that bear their weight, and 10 N of grip.
  A camera faces it from 0.72 m, 50° above the table, and paths cross within 2.5 cm of the middle of its
  reach.
- The camera has noise of 3 grey levels. Unless its error of angle is 0, it is also shifted 1 cm, its stamps
  are off by up to 20 ms, and each joint's zero by up to 0.5°.
- The object lies at any yaw, and is smaller for a narrow gripper. It has any hue, at a saturation of 0.4 to 1
  and a value of 0.3 to 0.85.
- Its path comes from the left or the right. It is straight at up to 8°, curves by 1.5 to 2.5 cm either way,
  or accelerates from 20 to 40% faster or slower. The stated speed is that in the middle of the pass. At a
  speed of 0 the object lies there, is put down, or stops.
- Friction is 0.8 everywhere. Only the table has rolling and twisting friction, of 2 mm.
"""

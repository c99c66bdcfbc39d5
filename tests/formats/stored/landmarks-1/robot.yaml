format_version: 1
wheels:
  speed_scale: 0.96
  turn_scale: 1.08
  slowdown: 0.1
  drift: 0.02
  turn_bias: 0.003
  asymmetry: 0.04
  latency: 0.15
  noise:
  - [0.001, 0.002, 0.003]
  - [0.004, 0.005, 0.006]
  - [0.007, 0.008, 0.009]
  - [0.01, 0.011, 0.012]
  - [0.013, 0.014, 0.015]
sensor:
  x: 0.15
  y: -0.05
  yaw: 0.03
  range_scale: 1.04
  range_offset: 0.02
  depth: 0.9
  range_tilt: 0.01
  range_curve: 0.005
  bearing_gain: -0.02
  bearing_square: 0.04
  bearing_cube: 0.06
  noise:
  - [0.001, 0.002]
  - [0.003, 0.004]
  - [0.005, 0.006]
  - [0.007, 0.008]
steering: {wheelbase: 2.83, encoder: 0.76}

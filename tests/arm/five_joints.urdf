<?xml version="1.0"?>
<!-- A made-up desk arm of five joints, with no fingers. -->
<robot name="five_joints">
  <link name="base"/>
  <link name="waist_link"/>
  <joint name="waist" type="revolute">
    <parent link="base"/><child link="waist_link"/><origin xyz="0 0 0.07"/><axis xyz="0 0 1"/>
    <limit lower="-2.6" upper="2.6" velocity="3.1" effort="8"/>
  </joint>
  <link name="shoulder_link"/>
  <joint name="shoulder" type="revolute">
    <parent link="waist_link"/><child link="shoulder_link"/><origin xyz="0 0 0.04"/><axis xyz="0 1 0"/>
    <limit lower="-1.8" upper="1.9" velocity="3.1" effort="12"/>
  </joint>
  <link name="elbow_link"/>
  <joint name="elbow" type="revolute">
    <parent link="shoulder_link"/><child link="elbow_link"/><origin xyz="0.04 0 0.22"/><axis xyz="0 1 0"/>
    <limit lower="-1.7" upper="1.6" velocity="3.1" effort="12"/>
  </joint>
  <link name="wrist_pitch_link"/>
  <joint name="wrist_pitch" type="revolute">
    <parent link="elbow_link"/><child link="wrist_pitch_link"/><origin xyz="0.22 0 0"/><axis xyz="0 1 0"/>
    <limit lower="-1.8" upper="2.1" velocity="3.1" effort="4"/>
  </joint>
  <link name="wrist_roll_link"/>
  <joint name="wrist_roll" type="revolute">
    <parent link="wrist_pitch_link"/><child link="wrist_roll_link"/><origin xyz="0.05 0 0"/><axis xyz="1 0 0"/>
    <limit lower="-2.8" upper="2.8" velocity="3.1" effort="1"/>
  </joint>
  <link name="flange"/>
  <joint name="flange_joint" type="fixed"><parent link="wrist_roll_link"/><child link="flange"/><origin xyz="0.02 0 0"/></joint>
</robot>

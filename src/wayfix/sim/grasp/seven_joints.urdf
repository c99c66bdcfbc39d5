<?xml version="1.0"?>
<!-- A made-up arm of seven joints, with an offset elbow and two sliding fingers. -->
<robot name="seven_joints">
  <link name="base"/>
  <link name="shoulder_yaw_link"/>
  <joint name="shoulder_yaw" type="revolute">
    <parent link="base"/><child link="shoulder_yaw_link"/><origin xyz="0 0 0.15"/><axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" velocity="2.0" effort="90"/>
  </joint>
  <link name="shoulder_pitch_link"/>
  <joint name="shoulder_pitch" type="revolute">
    <parent link="shoulder_yaw_link"/><child link="shoulder_pitch_link"/><origin xyz="0 0 0.15"/><axis xyz="0 1 0"/>
    <limit lower="-2.0" upper="2.0" velocity="2.0" effort="90"/>
  </joint>
  <link name="upper_arm_roll_link"/>
  <joint name="upper_arm_roll" type="revolute">
    <parent link="shoulder_pitch_link"/><child link="upper_arm_roll_link"/><origin xyz="0 0 0.18"/><axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" velocity="2.0" effort="60"/>
  </joint>
  <link name="elbow_link"/>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm_roll_link"/><child link="elbow_link"/><origin xyz="0.04 0 0.18"/><axis xyz="0 1 0"/>
    <limit lower="-0.1" upper="2.7" velocity="2.2" effort="60"/>
  </joint>
  <link name="forearm_roll_link"/>
  <joint name="forearm_roll" type="revolute">
    <parent link="elbow_link"/><child link="forearm_roll_link"/><origin xyz="-0.04 0 0.17"/><axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" velocity="2.6" effort="15"/>
  </joint>
  <link name="wrist_pitch_link"/>
  <joint name="wrist_pitch" type="revolute">
    <parent link="forearm_roll_link"/><child link="wrist_pitch_link"/><origin xyz="0 0 0.17"/><axis xyz="0 1 0"/>
    <limit lower="-2.1" upper="2.1" velocity="2.6" effort="15"/>
  </joint>
  <link name="wrist_roll_link"/>
  <joint name="wrist_roll" type="revolute">
    <parent link="wrist_pitch_link"/><child link="wrist_roll_link"/><origin xyz="0 0 0.07"/><axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" velocity="2.6" effort="10"/>
  </joint>
  <link name="hand"/>
  <joint name="flange_joint" type="fixed"><parent link="wrist_roll_link"/><child link="hand"/><origin xyz="0 0 0.03"/></joint>
  <link name="hand_tcp"/>
  <joint name="tcp_joint" type="fixed"><parent link="hand"/><child link="hand_tcp"/><origin xyz="0 0 0.105"/></joint>
  <link name="left_finger"/>
  <joint name="left_finger_joint" type="prismatic">
    <parent link="hand"/><child link="left_finger"/><origin xyz="0 0 0.06"/><axis xyz="0 1 0"/>
    <limit lower="0" upper="0.038" velocity="0.12" effort="20"/>
  </joint>
  <link name="right_finger"/>
  <joint name="right_finger_joint" type="prismatic">
    <parent link="hand"/><child link="right_finger"/><origin xyz="0 0 0.06"/><axis xyz="0 -1 0"/>
    <limit lower="0" upper="0.038" velocity="0.12" effort="20"/><mimic joint="left_finger_joint"/>
  </joint>
</robot>

<!--
  Navigate to a pose, and keep the goal while the robot is not localized. For Nav2 Jazzy, with its own nodes.

  When scans refute the pose, the robot halts at once, and not when its last transform runs out. It then waits,
  turns or creeps in the odom frame, checking for collisions, until it is found, and plans anew.
  Without map-to-odom for another reason, the controller or the planner fails with TF_ERROR (102, 202), and the
  robot waits. After a jump in the pose the path is out of the controller's reach: INVALID_PATH (103).
-->
<root BTCPP_format="4" main_tree_to_execute="MainTree">
  <BehaviorTree ID="MainTree">
    <RecoveryNode name="UntilLocalized" number_of_retries="100">
      <ReactiveSequence>
        <SubTree ID="IsDrivable" _autoremap="true"/>
        <RecoveryNode name="UntilUnblocked" number_of_retries="6">
          <PipelineSequence name="Navigate">
            <ControllerSelector selected_controller="{controller}" default_controller="FollowPath" topic_name="controller_selector"/>
            <PlannerSelector selected_planner="{planner}" default_planner="GridBased" topic_name="planner_selector"/>
            <RateController hz="1.0">
              <ComputePathToPose goal="{goal}" path="{path}" planner_id="{planner}" error_code_id="{compute_path_error_code}"/>
            </RateController>
            <FollowPath path="{path}" controller_id="{controller}" error_code_id="{follow_path_error_code}"/>
          </PipelineSequence>
          <Sequence name="Unblock">
            <Inverter>
              <SubTree ID="IsTransformFault" _autoremap="true"/>
            </Inverter>
            <Fallback>
              <WouldAControllerRecoveryHelp error_code="{follow_path_error_code}"/>
              <WouldAPlannerRecoveryHelp error_code="{compute_path_error_code}"/>
            </Fallback>
            <ReactiveFallback>
              <GoalUpdated/>
              <RoundRobin>
                <SubTree ID="ClearCostmaps" _autoremap="true"/>
                <Spin spin_dist="1.57"/>
                <Wait wait_duration="5.0"/>
                <BackUp backup_dist="0.3" backup_speed="0.15"/>
              </RoundRobin>
            </ReactiveFallback>
          </Sequence>
        </RecoveryNode>
      </ReactiveSequence>
      <Sequence name="Relocalize">
        <Fallback>
          <Sequence name="Search">
            <ScriptCondition code="drivable == 'no'"/>
            <ReactiveFallback>
              <SubTree ID="IsDrivable" _autoremap="true"/>
              <RoundRobin>
                <Wait wait_duration="1.0"/>
                <Spin spin_dist="3.14" time_allowance="15.0"/>
                <Spin spin_dist="3.14" time_allowance="15.0"/>
                <Fallback name="Creep">
                  <DriveOnHeading dist_to_travel="1.0" speed="0.2"/>
                  <Spin spin_dist="1.57"/>
                </Fallback>
              </RoundRobin>
            </ReactiveFallback>
          </Sequence>
          <Sequence>
            <SubTree ID="IsTransformFault" _autoremap="true"/>
            <Fallback>
              <AreErrorCodesPresent error_code="{follow_path_error_code}" error_codes_to_check="103"/>
              <Wait wait_duration="1.0"/>
            </Fallback>
          </Sequence>
        </Fallback>
        <!-- Obstacles that were marked from a wrong pose. -->
        <ClearEntireCostmap service_name="global_costmap/clear_entirely_global_costmap"/>
      </Sequence>
    </RecoveryNode>
  </BehaviorTree>

  <BehaviorTree ID="IsDrivable">
    <Sequence>
      <!-- A selector is the one kind of node in Nav2 that reads a string from a topic. -->
      <ControllerSelector topic_name="localization_drivable" selected_controller="{drivable}" default_controller="yes"/>
      <ScriptCondition code="drivable == 'yes'"/>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="IsTransformFault">
    <Fallback>
      <AreErrorCodesPresent error_code="{compute_path_error_code}" error_codes_to_check="202"/>
      <!-- If the planner failed, the controller's code is an old one. -->
      <Sequence>
        <AreErrorCodesPresent error_code="{compute_path_error_code}" error_codes_to_check="0"/>
        <AreErrorCodesPresent error_code="{follow_path_error_code}" error_codes_to_check="102;103"/>
      </Sequence>
    </Fallback>
  </BehaviorTree>

  <BehaviorTree ID="ClearCostmaps">
    <Sequence>
      <ClearEntireCostmap service_name="local_costmap/clear_entirely_local_costmap"/>
      <ClearEntireCostmap service_name="global_costmap/clear_entirely_global_costmap"/>
    </Sequence>
  </BehaviorTree>
</root>

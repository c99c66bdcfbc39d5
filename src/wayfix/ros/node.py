"""The lifecycle node `amcl`: its parameters, its transitions, and the loop that runs it."""

import signal
import threading
import traceback
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import rclpy
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import InvalidTopicNameException
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from rclpy.validate_topic_name import validate_topic_name

from wayfix.errors import InputError
from wayfix.formats.parameters import DEFAULTS, Parameters, repaired
from wayfix.ros.bond import Bond
from wayfix.ros.listener import now

# What needs Numba is imported by `configure`, so that a respawned node is back before the manager calls it.
if TYPE_CHECKING:
    from wayfix.formats.saved_pose import LastPose
    from wayfix.ros.inputs import Inputs
    from wayfix.ros.outputs import Outputs
    from wayfix.ros.session import Session

HEALTH_PERIOD = 1.0
SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE
_TOPICS = ("scan_topic", "map_topic", "imu_topic", "fix_topic")


class AmclNode(LifecycleNode):
    """`given` are parameters from a file of our own reading. Those that ROS passes override them."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        super().__init__("amcl")
        self._given = {*given, *self._declare({**DEFAULTS, **given})}
        self._bond = Bond(self)
        self._outputs: Outputs | None = None
        self._session: Session | None = None
        self._inputs: Inputs | None = None
        self._carried: LastPose | None = None
        self._has_started = False
        self.add_on_set_parameters_callback(self._on_set_parameters)
        self.create_timer(HEALTH_PERIOD, self._on_tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def on_configure(self, _: Any) -> TransitionCallbackReturn:
        from wayfix.ros.inputs import Inputs
        from wayfix.ros.outputs import Outputs
        from wayfix.ros.pose_store import PoseStore, folder_of
        from wayfix.ros.session import Session

        try:
            parameters = _checked(repaired(self._values()))
        except InputError as error:
            return self._fail(error)
        if unneeded := parameters.unneeded(parameters["method"]):
            self.get_logger().info(unneeded)
        self._outputs = self._outputs or Outputs(self)
        store = PoseStore(folder_of(f"{self.get_namespace()}/{self.get_name()}"))
        self._session = Session(parameters, self._outputs, self.get_logger(), store)
        if not parameters["always_reset_initial_pose"]:
            self._session.live.carried = self._carried
        self._inputs = Inputs(self, self._session)
        self._has_started = False
        return SUCCESS

    def on_activate(self, _: Any) -> TransitionCallbackReturn:
        assert self._session
        parameters = self._session.parameters
        # After a mere pause, the robot is where it was last seen, and not back at the start.
        if not self._has_started or parameters["always_reset_initial_pose"]:
            try:
                self._session.set_start_from_parameters()
            except (InputError, OSError) as error:
                return self._fail(error)
        self._session.reporter.active = self._has_started = True
        self._bond.open(parameters["bond_heartbeat_period"])
        self._session.publish_health()
        return SUCCESS

    def on_deactivate(self, _: Any) -> TransitionCallbackReturn:
        if self._session:
            self._session.reporter.pause("the node is inactive")
        self._bond.close()
        return SUCCESS

    def on_cleanup(self, _: Any) -> TransitionCallbackReturn:
        session, inputs, self._session, self._inputs = self._session, self._inputs, None, None
        if inputs:
            inputs.close()
        if session:
            session.close()
            self._carry(session)
        return SUCCESS

    def on_shutdown(self, state: Any) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    on_error = on_shutdown

    def report_failure(self, failure: threading.ExceptHookArgs) -> None:
        """Say that a thread has died. The bond is left to time out, which gives a respawn its 4 s."""
        name = failure.thread.name if failure.thread else "a"
        trace = "".join(traceback.format_exception(failure.exc_value))
        self.get_logger().fatal(f"The {name} thread died, so the node stops.\n{trace}")
        self._bond.close(on_purpose=False)
        if self._session:
            self._session.reporter.pause(f"the {name} thread died")

    def _declare(self, values: dict[str, Any]) -> list[str]:
        """Declare each parameter with this value, unless ROS passed one. Return the names of those."""
        self.undeclare_parameter("use_sim_time")  # rclpy has declared it, as false
        self.declare_parameter("use_sim_time", values.pop("use_sim_time"))
        # A number may be typed as 1 or 1.0, so no type is fixed.
        passed = [
            self.declare_parameter(name, None, ParameterDescriptor(dynamic_typing=True)) for name in values
        ]
        self.set_parameters(
            [Parameter(own.name, value=values[own.name]) for own in passed if own.value is None]
        )
        return [own.name for own in passed if own.value is not None]

    def _carry(self, session: "Session") -> None:
        """Keep the last pose for the next `configure`."""
        last = self._carried = session.live.last or session.live.carried
        parameters = session.parameters
        if last and parameters["set_initial_pose"] and not parameters["always_reset_initial_pose"]:
            values = zip(("x", "y", "yaw"), map(float, last.pose))
            self.set_parameters([Parameter(f"initial_pose.{axis}", value=value) for axis, value in values])

    def _values(self) -> dict[str, Any]:
        return {name: self.get_parameter(name).value for name in self._given & DEFAULTS.keys()}

    def _on_set_parameters(self, changes: Sequence[Parameter]) -> SetParametersResult:
        changed = {change.name: change.value for change in changes if change.name in DEFAULTS}
        if self._session and self._inputs and changed:
            before = self._session.parameters
            try:
                parameters = _checked(before.given | changed)
            except InputError as error:
                return SetParametersResult(successful=False, reason=str(error))
            self._session.set_parameters(parameters)
            if any(parameters[topic] != before[topic] for topic in _TOPICS):
                self._inputs.reopen()
        self._given |= changed.keys()
        return SetParametersResult(successful=True)

    def _on_tick(self) -> None:
        now(self)  # which takes /clock from the executor, should use_sim_time have been set
        if self._session and self._inputs:
            self._session.publish_health()
            self._inputs.look_for_clouds()
            self._inputs.look_for_imu()

    def _fail(self, error: Exception) -> TransitionCallbackReturn:
        self.get_logger().error(str(error))
        return FAILURE

    def _LifecycleNodeMixin__on_change_state(self, request: Any, response: Any) -> Any:
        """Refuse a transition that the present state lacks, as Nav2's manager asks for in a hard reset.

        rclpy would raise and end the process. It has no public hook, so this overrides its private handler.
        """
        try:
            return super()._LifecycleNodeMixin__on_change_state(request, response)
        except RuntimeError as error:
            self._fail(error)
            response.success = False
            return response


def _checked(values: Mapping[str, Any]) -> Parameters:
    parameters = Parameters(values)
    for topic in _TOPICS:
        try:
            validate_topic_name(parameters[topic])
        except InvalidTopicNameException as error:
            raise InputError(f"{topic}: {error}") from None
    return parameters


def run(ros_arguments: Sequence[str], given: Mapping[str, Any]) -> bool:
    """Run the node until it is interrupted or terminated, and then close its bond. False if it failed."""
    stops: list[int] = []  # rclpy's own handlers would end the context before the bond could be closed
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda number, _: stops.append(number))
    failures: list[threading.ExceptHookArgs] = []
    threading.excepthook = failures.append
    try:
        rclpy.init(args=["wayfix", *ros_arguments], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"ROS refused the arguments: {error}") from None
    node, executor = AmclNode(given), SingleThreadedExecutor()
    executor.add_node(node)
    try:
        if node.get_parameter("autostart_node").value and not (
            node.trigger_configure() == SUCCESS and node.trigger_activate() == SUCCESS
        ):
            raise InputError("the node could not start, for the reason above")
        while not (stops or failures):
            executor.spin_once()  # which returns at the latest for the next health report
    finally:
        if failures:
            node.report_failure(failures[0])
        else:
            node.on_shutdown(None)
        executor.shutdown()
        rclpy.shutdown()
    return not failures

import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from wayfix.formats.parameters import DEFAULTS, read_parameters


def test_without_ros_it_says_what_to_source(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    result = cli("node", "--ros-args", "-p", "use_sim_time:=true")
    assert result.status == 2 and "setup.bash" in result.err


def test_it_imports_beside_an_old_coverage(tmp_path):
    (tmp_path / "coverage.py").write_text("__version__ = '6.2'")
    script = "import sys, coverage, wayfix.cli.main, wayfix.formats.parameters\n"
    script += "assert 'numba' not in sys.modules  # or a respawned node would be late\n"
    script += "import wayfix.geometry.planar; assert sys.modules['coverage'] is coverage"
    imported = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert imported.returncode == 0, imported.stderr


def test_a_file_with_no_amcl_section_gives_the_defaults(tmp_path):
    (tmp_path / "nav2.yaml").write_text("planner_server: {ros__parameters: {alpha1: 0.5}}")
    assert read_parameters(tmp_path / "nav2.yaml", optional=True).given == {}


@pytest.fixture
def launch(cli, monkeypatch):
    """Gives the launch file's nodes. ROS's launch has no wheel, so its few names are stood in for."""
    values = {}
    names = SimpleNamespace(
        LaunchContext=None,
        LaunchDescription=list,
        DeclareLaunchArgument=lambda name, default_value=None, **_: values.setdefault(name, default_value),
        OpaqueFunction=lambda function: function,
        LaunchConfiguration=lambda name: SimpleNamespace(perform=lambda _: values[name]),
        FindExecutable=lambda name: name,
        RewrittenYaml=lambda source_file, root_key, param_rewrites: (source_file, root_key, param_rewrites),
        ParameterFile=lambda file, allow_substs: SimpleNamespace(evaluate=lambda _: file),
        Node=dict,
    )
    for module in ("launch.actions", "launch.substitutions", "launch_ros.actions", "launch_ros.descriptions"):
        monkeypatch.setitem(sys.modules, module, names)
    monkeypatch.setitem(sys.modules, "nav2_common.launch", names)
    monkeypatch.setitem(sys.modules, "launch", names)

    def launch(**given):
        values.update(given, params_file="nav2.yaml")
        return runpy.run_path(cli("node", "--launch-file").out.strip())["generate_launch_description"]()[-1](
            None
        )

    return launch


def test_the_launch_file_has_the_manager_manage_us(launch):
    server, node, manager = launch()
    assert manager["parameters"][1]["node_names"] == [server["name"], node["name"]] == ["map_server", "amcl"]
    assert manager["parameters"][0] is server["parameters"][0]
    assert node["namespace"] is None and "yaml_filename" not in server["parameters"][-1]


def test_a_namespace_is_absolute_so_that_a_pushed_one_is_not_doubled(launch):
    server, node, manager = launch(namespace="r1", map="map.yaml", use_sim_time="True")
    assert server["namespace"] == node["namespace"] == manager["namespace"] == "/r1"
    assert server["parameters"][-1] == {"use_sim_time": True, "yaml_filename": "map.yaml"}
    assert node["arguments"] == ["node", "--params", str(("nav2.yaml", "r1", {"yaml_filename": "map.yaml"}))]


def test_the_behavior_tree_relocalizes_on_nav2s_transform_errors(cli):
    tree = ElementTree.parse(cli("node", "--behavior-tree").out.strip())
    checks = tree.iterfind(".//AreErrorCodesPresent")
    assert {code for check in checks for code in check.get("error_codes_to_check").split(";")} >= {
        "102",
        "202",
    }
    assert tree.find(".//ReactiveSequence/SubTree").get("ID") == "IsDrivable"
    assert tree.find("*[@ID='IsDrivable']//*[@topic_name]").get("topic_name") == "localization_drivable"
    defined = {each.get("ID") for each in tree.iterfind("BehaviorTree")}
    assert {each.get("ID") for each in tree.iterfind(".//SubTree")} < defined


def test_the_manual_lists_every_parameter():
    page = (Path(__file__).parents[2] / "docs" / "ros.md").read_text()
    assert [name for name in DEFAULTS if f"`{name.split('.')[0]}" not in page] == []

import errno
import os
import signal
import subprocess
import sys
import time

import llvmlite.binding as llvm
import pytest

from wayfix import InputError
from wayfix.cli.options import COMMAND
from wayfix.cli.terminal import job, note
from wayfix.formats.results import MANIFEST

MAP = ["map.yaml", "map.pgm"]


def run(out, names, text, inputs=(), optional=()):
    with job(out, inputs, optional) as folder:
        for name in names:
            (folder / name).write_text(text)


def contents(out):
    files = [path for path in out.rglob("*") if path.is_file() and path.name != MANIFEST]
    return {path.relative_to(out).as_posix(): path.read_text() for path in files}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_job_leaves_earlier_results_whole(tmp_path, capsys, stop):
    run(tmp_path, MAP, "earlier")
    with pytest.raises(KeyboardInterrupt), job(tmp_path) as folder:
        (folder / "map.pgm").write_text("half")
        signal.raise_signal(stop)
    assert contents(tmp_path) == dict.fromkeys(MAP, "earlier")
    assert "Interrupted" in capsys.readouterr().err


def test_ctrl_c_is_not_swallowed_by_the_compiler(tmp_path):
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.set_object_cache(lambda *_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt), job(tmp_path):
        engine.finalize_object()
        for _ in range(1000):
            time.sleep(0.01)


def test_ctrl_c_cannot_mix_old_results_with_new(tmp_path, monkeypatch):
    run(tmp_path, MAP, "earlier")
    replace = os.replace
    monkeypatch.setattr(os, "replace", lambda *paths: (replace(*paths), signal.raise_signal(signal.SIGINT)))
    run(tmp_path, MAP, "new")
    assert contents(tmp_path) == dict.fromkeys(MAP, "new")


def test_a_failed_job_leaves_no_new_folder(tmp_path):
    with pytest.raises(InputError), job(tmp_path / "new" / "out"):
        raise InputError("bad")
    assert list(tmp_path.iterdir()) == []


def test_a_result_never_replaces_an_input(tmp_path):
    out, link = tmp_path / "out", tmp_path / "link"
    run(out, MAP, "mine")
    link.symlink_to(out / "map.yaml")
    with pytest.raises(InputError, match="is an input"):
        run(out, MAP, "result", [link])
    assert contents(out) == dict.fromkeys(MAP, "mine")


def test_a_stale_result_goes_and_another_jobs_stays(tmp_path, capsys):
    run(tmp_path, ["controller.npz"], "trained")
    run(tmp_path, MAP, "sound")
    run(tmp_path, ["rejected.yaml"], "poor", optional=[*MAP, "rejected.yaml"])
    assert contents(tmp_path) == {"controller.npz": "trained", "rejected.yaml": "poor"}
    assert "not from this run: controller.npz" in capsys.readouterr().err


def test_a_stale_result_stays_if_it_is_an_input_or_edited(tmp_path):
    run(tmp_path, [*MAP, "localized.mcap"], "earlier")
    (tmp_path / "map.pgm").write_text("retouched")
    before = contents(tmp_path)
    run(tmp_path, [], "", [tmp_path / "localized.mcap"], optional=["localized.mcap"])
    run(tmp_path, [], "", optional=MAP)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("manifest", [None, "", "[]", '{"format_version": 1, "files": 3}'])
def test_the_users_own_files_are_moved_aside_together(tmp_path, manifest):
    run(tmp_path, MAP, "earlier")
    (tmp_path / "map.pgm").write_text("retouched")
    (tmp_path / "earlier-1").write_text("taken")
    if manifest is not None:
        (tmp_path / MANIFEST).write_text(manifest)
    run(tmp_path, MAP, "second")
    run(tmp_path, MAP, "third")
    kept = {"earlier-1": "taken", "earlier-2/map.pgm": "retouched", "earlier-2/map.yaml": "earlier"}
    assert contents(tmp_path) == kept | dict.fromkeys(MAP, "third")


def test_a_name_from_a_file_cannot_command_the_terminal(capsys):
    note("/scan\x1b[2J")
    assert capsys.readouterr().err == "/scan?[2J\n"


def test_another_commands_results_are_moved_aside_and_ones_own_replaced(tmp_path):
    for command, names in [
        ("map", [*MAP, "report.html"]),
        ("localize", ["report.html"]),
        ("localize", ["report.html"]),
    ]:
        COMMAND.set(command)
        run(tmp_path, names, command)
    assert contents(tmp_path) == dict.fromkeys([*MAP, "earlier-1/report.html"], "map") | {
        "report.html": "localize"
    }


KILLED = """
import os, pathlib, sys
from wayfix.formats.results import scratch_folder
with scratch_folder(pathlib.Path(sys.argv[1])) as folder:
    (folder / "half").write_text("")
    os._exit(9)
"""


def test_what_a_killed_run_left_goes_but_a_running_ones_folder_stays(tmp_path):
    with job(tmp_path) as running:
        subprocess.run([sys.executable, "-c", KILLED, tmp_path])
        assert len(list(tmp_path.glob(".partial-*"))) == 2
        run(tmp_path, MAP, "new")
        assert list(tmp_path.glob(".partial-*")) == [running.parent]
    assert contents(tmp_path) == dict.fromkeys(MAP, "new")


def test_a_full_disk_is_named_and_costs_nothing(tmp_path):
    run(tmp_path, MAP, "earlier")
    with pytest.raises(InputError, match=f"{tmp_path}: No space"), job(tmp_path):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert contents(tmp_path) == dict.fromkeys(MAP, "earlier")


INTERRUPTED = """
import signal, sys
from wayfix.cli.main import main
class Interrupt:
    def find_spec(self, name, *_):
        if name == module:
            signal.raise_signal(signal.SIGINT)
module = sys.argv.pop(1)
sys.meta_path.insert(0, Interrupt())
main()
"""


@pytest.mark.parametrize("module", ["typer", "numpy.linalg"])
def test_ctrl_c_during_imports_shows_no_traceback(tmp_path, module):
    command = [sys.executable, "-c", INTERRUPTED, module, "demo", "-o", tmp_path / "out"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "Traceback" in result.stderr, list(tmp_path.iterdir())) == (130, False, [])

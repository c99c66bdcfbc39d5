import csv
import json
import multiprocessing
import os
import socket
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import ExitStack

import numpy as np
import pytest
import yaml

from tests.localization.rooms import GRID, samples
from wayfix.evaluation import workers
from wayfix.evaluation.journal import JOURNAL_NAME, Journal
from wayfix.evaluation.ranking import ConfidenceInterval, Standing, interval, rank
from wayfix.evaluation.scoring import score
from wayfix.evaluation.suite import read_suite
from wayfix.evaluation.trials import choose_trial, read_trial
from wayfix.formats.bags.writer import write_bag
from wayfix.formats.maps import write_map
from wayfix.formats.trajectories import write_tum
from wayfix.report import evaluation as report

ROOMS = {"name": "rooms", "map": "map.yaml", "log": "run.mcap", "reference": "truth.tum"}
HOSTILE = "=cmd|<img src=x onerror=alert(1)>"


@pytest.fixture
def suite(tmp_path):
    """Write a suite with these keys, beside a simulated recording."""
    run = samples(60, start_time=100.0)
    write_map(tmp_path / "map.yaml", GRID)
    write_bag(tmp_path / "run.mcap", [sample[:2] for sample in run])
    write_tum(tmp_path / "truth.tum", [sample.scan.time for sample in run], [sample.truth for sample in run])

    def write(**keys):
        content = {"format_version": 1, "logs": [ROOMS], "methods": ["bootstrap"], "seeds": 2} | keys
        (tmp_path / "suite.yaml").write_text(yaml.safe_dump(content))
        return tmp_path / "suite.yaml"

    return write


def rows(out, without=()):
    with open(out / "results.csv", newline="") as file:
        return [{key: row[key] for key in row if key not in without} for row in csv.DictReader(file)]


def on_each_result(monkeypatch, action):
    """Call `action(count)` after each run that ends."""
    add, ended = Journal.add, []

    def adding(journal, run, scores):
        add(journal, run, scores)
        ended.append(run)
        action(len(ended))

    monkeypatch.setattr(Journal, "add", adding)
    return ended


def test_a_gap_in_the_reference_is_noted(cli, suite, tmp_path):
    with open(tmp_path / "truth.tum", "a") as file:
        file.write("999" + " nan" * 7)
    assert "missing value: 1, first" in cli("evaluate", suite(seeds=1), "-o", tmp_path / "out").err


def test_a_suite_is_every_combination_that_differs(suite):
    path = suite(
        methods="default, amcl", settings={"particles": [100, 1e3], "beams": "30"}, seeds=[7], tasks="global"
    )
    variants = ["default", "amcl particles=100 beams=30", "amcl particles=1000 beams=30"]
    assert [(run.variant, run.task, run.seed) for run in read_suite(path)] == [
        (v, "global", 7) for v in variants
    ]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"format_version": 2}, "newer wayfix"),
        ({"method": "amcl"}, "no key in the suite called 'method'"),
        ({"methods": ["amlc"]}, "no method 'amlc'"),
        ({"tasks": []}, "`tasks` needs at least one"),
        ({"settings": {"particles": [0]}}, "particles must be a whole number"),
        ({"settings": {"sensor": [{"a": 1}]}}, "no sensor"),
        ({"logs": ["run.mcap"]}, "must hold `key: value` lines"),
        ({"logs": [ROOMS | {"reference": None}]}, "needs a `reference`"),
        ({"logs": [ROOMS | {"log": "gone.bag"}]}, "gone.bag does not exist"),
        ({"logs": [ROOMS, ROOMS | {"scans": 5}]}, "same name"),
        ({"methods": "all", "seeds": 10**5}, "the limit is 1,000,000"),
    ],
)
def test_a_bad_suite_gets_one_message(suite, cli, tmp_path, keys, message):
    result = cli("evaluate", suite(**keys), "-o", tmp_path / "out")
    assert result.status == 2
    assert message in result.err
    assert "suite.yaml" in result.err
    assert not (tmp_path / "out").exists()


def test_a_kidnapping_is_a_jump_that_odometry_misses(suite):
    whole = read_trial(read_suite(suite())[0].recording)
    for seed in range(5):
        trial = choose_trial(whole, "kidnap", seed)
        last, first = trial.unscored - 1, trial.unscored
        assert np.hypot(*(trial.truth[first] - trial.truth[last])[:2]) > 1
        assert trial.odometry[first] == pytest.approx(trial.odometry[last])
        assert np.array_equal(trial.truth, choose_trial(whole, "kidnap", seed).truth)
    assert len({choose_trial(whole, "global", seed).scans[0].time for seed in range(5)}) > 1


def test_scores_against_a_worked_example():
    truth = np.column_stack([np.arange(14.0), np.zeros((14, 2))])
    poses = truth + [0, 0.1, 0]  # noqa: RUF005
    poses[0], poses[1, 1], truth[13] = np.nan, 3, np.nan
    scores = score(poses, np.arange(14) != 5, truth)
    expected = {"scans": 13, "capped_error": 3.1 / 13, "ape_median": 0.1, "ape_rmse": (9.11 / 12) ** 0.5}
    expected |= {"rpe_rmse": 2.9 / 11**0.5, "lost": 2 / 13, "wrong": 2 / 13, "unsure": 1 / 13, "found_at": 3}
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_ranking_pairs_the_seeds_and_counts_a_failure_as_lost(suite):
    assert interval(np.array([1.0, 2, 3])) == pytest.approx((2, 4.3027 / 3**0.5), rel=1e-4)
    runs = read_suite(suite(methods=["amcl", "kld", "bootstrap"]))
    figures = [0.12, 0.32, 0.01, None, 0.1, 0.3]
    results = {run: {"capped_error": value} if value else {"error": "?"} for run, value in zip(runs, figures)}
    first, second, third = rank(results)["track"]
    assert (first.variant, second.variant, third.variant, third.failed) == ("bootstrap", "amcl", "kld", 1)
    assert second.capped_error.margin > 1
    assert second.behind == pytest.approx((0.02, 0))


def test_a_whole_evaluation_with_a_broken_log(suite, cli, tmp_path, browse):
    logs = [ROOMS, ROOMS | {"name": HOSTILE, "log": "truth.tum"}]
    path = suite(logs=logs, methods=["selective", "sensor-resetting"], tasks=["track", "global", "kidnap"])
    result = cli("evaluate", path, "-o", tmp_path / "out", "--workers", 1)
    assert result.status == 0
    table = rows(tmp_path / "out")
    assert [row["status"] for row in table] == ["done"] * 12 + ["failed"] * 12
    assert all(float(row["ape_rmse"]) < 0.05 for row in table[:12] if row["task"] == "track")
    assert table[-1]["log"] == f"'{HOSTILE}"
    assert "truth.tum" in table[-1]["error"]
    ranking = json.loads((tmp_path / "out/summary.json").read_text())["ranking"]
    assert ranking["kidnap"][0]["variant"] == "sensor-resetting"
    assert "±" in result.out
    with browse(tmp_path / "out/report.html") as page:
        assert page.locator(".scatterlayer .point").count() == 6
        assert HOSTILE in page.inner_text("body") and "Seeds: 0" in page.inner_text("body")


def test_if_every_run_fails_the_status_is_1(suite, cli, tmp_path):
    (tmp_path / "other.tum").write_text("5 0 0 0 0 0 0 1\n")
    result = cli("evaluate", suite(logs=[ROOMS | {"reference": "other.tum"}]), "-o", tmp_path, "--workers", 1)
    assert result.status == 1
    assert "same clock" in result.err


def test_it_resumes_unless_an_input_has_changed(suite, cli, tmp_path, monkeypatch):
    def interrupt(count):
        if count == 2:
            raise KeyboardInterrupt

    arguments = "evaluate", suite(seeds=5), "-o", tmp_path / "out", "--workers", 1
    ended = on_each_result(monkeypatch, interrupt)
    assert cli(*arguments).status != 0
    assert not (tmp_path / "out/results.csv").exists()
    with open(tmp_path / "out" / JOURNAL_NAME, "a") as journal:
        journal.write('\n{"format_version": 1, "ru')
    assert "2 of 5 runs are already done" in cli(*arguments).err
    resumed = rows(tmp_path / "out", without=["update_ms"])
    assert len(ended) == 5
    os.utime(tmp_path / "map.pgm", (0, 0))
    cli(*arguments)
    assert len(ended) == 10
    assert rows(tmp_path / "out", without=["update_ms"]) == resumed


def test_a_local_worker_that_dies_fails_one_run_at_most(suite, cli, tmp_path, monkeypatch):
    path, others = suite(seeds=8), set(multiprocessing.active_children())
    cli("evaluate", path, "-o", tmp_path / "serial", "--workers", 1)

    def kill(count):
        if count == 1:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
                worker.join()

    on_each_result(monkeypatch, kill)
    assert cli("evaluate", path, "-o", tmp_path / "pool", "--workers", 2).status == 0
    serial, pool = (rows(tmp_path / name, without=["update_ms"]) for name in ("serial", "pool"))
    assert sum(row in serial for row in pool) >= 6
    assert all(row in serial or row["status"] == "failed" for row in pool)


@pytest.fixture
def cluster(tmp_path):
    """The address of a real scheduler on loopback, and the processes of its two workers."""
    distributed = pytest.importorskip("distributed")
    with ExitStack() as stack:

        def start(*arguments):
            local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
            command = [sys.executable, "-m", "dask", *map(str, arguments), *local]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        contact = tmp_path / "scheduler.json"
        scheduler = start("scheduler", "--port", 0, "--scheduler-file", contact)
        pair = [start("worker", "--scheduler-file", contact, "--nthreads", 1, "--no-nanny") for _ in range(2)]
        while not (contact.exists() and contact.stat().st_size):
            assert scheduler.poll() is None
            time.sleep(0.05)
        with distributed.Client(scheduler_file=contact, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, pair


def test_a_cluster_that_loses_a_worker_midway_equals_a_serial_run(suite, cli, tmp_path, cluster, monkeypatch):
    address, pair = cluster
    path = suite(seeds=12, settings={"particles": 20_000})
    cli("evaluate", path, "-o", tmp_path / "serial", "--workers", 1)
    on_each_result(monkeypatch, lambda count: count == 3 and pair[0].kill())
    assert cli("evaluate", path, "-o", tmp_path / "dask", "--scheduler", address).status == 0
    assert pair[0].wait(10) < 0
    serial, dask = (rows(tmp_path / name, without=["update_ms"]) for name in ("serial", "dask"))
    assert dask == serial
    assert len({row["estimates_sha256"] for row in dask}) == 12


def test_a_scheduler_that_goes_away_interrupts_and_ranks_nothing(suite, cli, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    closing, as_completed = threading.Thread(target=cluster.close), distributed.as_completed
    monkeypatch.setattr(distributed, "as_completed", lambda *a, **k: closing.start() or as_completed(*a, **k))
    result = cli("evaluate", suite(), "-o", tmp_path / "out", "--scheduler", cluster.scheduler_address)
    closing.join()
    assert result.status == 2
    assert "stopped answering" in result.err
    assert not (tmp_path / "out/results.csv").exists()


def test_a_scheduler_that_does_not_answer_is_bad_input(suite, cli, tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:  # bound and never listening, so that nothing else can be there
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        result = cli("evaluate", suite(), "-o", tmp_path / "out", "--scheduler", address)
    assert result.status == 2
    assert "no Dask scheduler answers" in result.err


@pytest.mark.parametrize("mount", ["0.1, 0, 0.5", [0.1, 0, 0.5]])
def test_a_logs_mount_is_read_as_numbers(suite, mount):
    (run,) = read_suite(suite(logs=[ROOMS | {"mount": mount}], seeds=1, methods="default", tasks="track"))
    assert run.recording.choices == (("mount", (0.1, 0, 0.5)),)


def test_the_plot_and_the_verdict_claim_no_more_than_the_table():
    means = defaultdict(lambda: 1.0)
    leader = Standing("a", ConfidenceInterval(0.02, 0.01), ConfidenceInterval(0, 0), 1, 0, means)
    rival = Standing("b", ConfidenceInterval(0.3, 0.5), ConfidenceInterval(0.28, 0.5), 1, 0, means)
    (section,) = report.sections({"track": [leader, rival]})
    assert [trace["error_y"] for trace in section.figure["data"]] == [
        {"array": [margin], "thickness": 1, "width": 0} for margin in (1, 50)
    ]
    assert "cm of error and leads, but not clearly ahead of b" in report.verdict({"track": [leader, rival]})

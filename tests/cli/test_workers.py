import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest
from clips import make_sequence
from footage import busy_scene
from streaming import until

import trackwright as tw
from trackwright.cli import workers as module
from trackwright.cli.workers import workers
from trackwright.io.sources import find_source
from trackwright.learning.apprenticeship import train_mdp
from trackwright.learning.recording import Recording
from trackwright.pipeline import batch, receipts
from trackwright.synthetic.scene import SceneSettings, generate_scene
from trackwright.synthetic.sequence import write_sequence

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


@contextmanager
def dask_process(home, *arguments):
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    command = [sys.executable, "-m", "dask", *arguments, *local]
    with subprocess.Popen(command, cwd=home, env=os.environ | {"TMPDIR": str(home)}) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def scheduler(home):
    with dask_process(home, "scheduler", "--port", "0", "--scheduler-file", (file := home / "at.json")) as process:
        until(lambda: file.exists() and file.read_text().endswith("}"))
        yield process, json.loads(file.read_text())["address"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A client and two worker processes by name, which have working and temporary folders of their own."""
    distributed, psutil = pytest.importorskip("distributed"), pytest.importorskip("psutil")
    home = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:
        scheduling, address = stack.enter_context(scheduler(home))
        worker = "worker", address, "--nthreads", "1", "--no-nanny", "--name"
        processes = {name: stack.enter_context(dask_process(home, *worker, name)) for name in "ab"}
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(2, 120)
        for process in (scheduling, *processes.values()):
            assert {at.laddr.ip for at in psutil.Process(process.pid).net_connections("inet")} == {"127.0.0.1"}
        yield client, processes


def test_training_on_a_cluster_gives_the_serial_model(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scene = generate_scene(1, SceneSettings(seconds=1.2, frame_size=(640, 360), objects=7, occluders=1))
    source = find_source(write_sequence(scene, Path("filmed")))
    filmed = Recording.of(source, tw.read_truth(source.truth), tw.read_detections(source.detections))
    write_sequence(busy_scene()[0], Path("labelled"), busy_scene()[1], video=False)

    def models(executor):
        return train_mdp([filmed], executor=executor, group_length=0), tw.train(["labelled"], executor=executor)

    with workers(1, cluster[0].scheduler.address) as executor:
        shared = models(executor)
    for model, serial in zip(shared, models(None), strict=True):
        np.testing.assert_equal(model.weights, serial.weights)
    assert {path.name for path in tmp_path.iterdir()} == {"filmed", "labelled"}


def test_a_cluster_that_loses_a_worker_gives_the_serial_results(cluster, run, tmp_path, monkeypatch):
    client, processes = cluster
    for seed in range(6):
        scene, detections = busy_scene(3.0, seed)
        write_sequence(scene, tmp_path / f"in/{seed}", detections, video=False)
    (make_sequence(tmp_path / "in/bad") / "seqinfo.ini").write_text("frameRate=0")
    with (tmp_path / "in/0/det/det.txt").open("a") as file:
        file.write("3,-1,5,5,0,0,0.9,-1,-1,-1\n")
    tw.Model.untrained().save("model")
    doomed = next(at for at, worker in client.scheduler_info()["workers"].items() if worker["name"] == "a")

    def kill_in_mid_task():
        try:
            until(lambda: client.processing()[doomed] and any(tmp_path.glob("shared/*.txt")))
        finally:
            processes["a"].kill()

    def frozen_first(*arguments, run_jobs=batch.run, **options):
        processes["a"].send_signal(signal.SIGSTOP)  # It is given a task, and cannot finish it.
        return run_jobs(*arguments, **options)

    monkeypatch.setattr(batch, "run", frozen_first)
    with ThreadPoolExecutor() as thread:
        killing = thread.submit(kill_in_mid_task)
        status, said = run(f"track in -o shared --model model --cluster {client.scheduler.address}")
        killing.result()
    assert status == 1 and "6 tracked, 0 done before, 1 failed" in said and "Left out 1 of the boxes" in said
    run("track in -o serial --model model")
    shared, serial = ({at.name: at.read_bytes() for at in Path(name).iterdir()} for name in ("shared", "serial"))
    assert shared == serial and len(serial) == 6


def test_a_cluster_that_is_not_there(run, tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(module, "_CONNECT_SECONDS", 0.3)
    make_sequence(tmp_path / "s")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        status, said = run(f"track s --cluster 127.0.0.1:{unused.getsockname()[1]}")
    assert status == 1 and said.startswith("Error: No Dask scheduler") and said.count("\n") == 1


def test_a_scheduler_that_is_lost_is_one_error(tmp_path):
    distributed = pytest.importorskip("distributed")
    for name in "ab":
        make_sequence(tmp_path / "in" / name)
    with scheduler(tmp_path) as (doomed, address):
        command = [sys.executable, "-m", "trackwright", "track", "in", "--cluster", address]
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
            with distributed.Client(address, set_as_default=False) as client:
                until(lambda: len(client.who_has()) == 2)
            doomed.kill()
            said = process.communicate(timeout=60)[1]
    assert process.returncode == 1 and "scheduler was lost" in said and said.count("\n") == 2


def test_an_archive_is_skipped_the_second_time_and_a_named_recording_never(run, tmp_path, monkeypatch):
    monkeypatch.setattr(receipts, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setattr(batch, "version", lambda: "1")
    make_sequence(tmp_path / "in/a")
    lines = "track in --jobs all", "track in", "track in --force", "track in/a", "track in/a"
    assert ["1 done before" in run(line)[1] for line in lines] == [False, True, False, False, False]
    assert run("track in --jobs 0")[0] == 2


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_the_command(tmp_path, stop):
    for name in "ab":
        make_sequence(tmp_path / "in" / name)
        (tmp_path / "in" / name / "seqinfo.ini").write_text("seqLength=90000")
    command = [sys.executable, "-m", "trackwright", "track", "in", "--render", "drawn"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        until(lambda: process.poll() is not None or any(tmp_path.glob("drawn/.a.*")))
        process.send_signal(stop)
        said = process.communicate(timeout=60)[1]  # Returns once no worker holds the pipe.
    assert "Traceback" not in said and [at.name for at in (tmp_path / "drawn").iterdir()] == ["a.mp4"]
    assert process.returncode == (130 if stop == signal.SIGTERM else -stop)

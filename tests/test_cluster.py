"""A real cluster, on loopback, with each worker in a process of its own."""

import json
import logging
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import dask.dataframe as dd
import distributed
import psutil
import pytest
from helpers import EXAMPLE
from long_tables import assert_same, drifting, small_pieces, write_forms

import fitgauge as fg
from fitgauge.families import registry
from fitgauge.runtime import cluster

# Dask's own background threads warn as they wind down.
pytestmark = [
    pytest.mark.filterwarnings("ignore::ResourceWarning"),
    pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning"),
    pytest.mark.xdist_group("cluster"),
]
OPTIONS = {"drop": "subject,day", "max_terms": 80}


def start(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )


@pytest.fixture(scope="module")
def client():
    with start(2) as local, distributed.Client(local, set_as_default=False) as made:
        yield made


@pytest.fixture(autouse=True)
def _small_pieces(monkeypatch):
    small_pieces(monkeypatch)


@pytest.mark.parametrize("options", [OPTIONS, {"group": "subject", "degree": 2}], ids=str)
def test_a_cluster_gives_the_same_report(options, client, rng, tmp_path):
    table = drifting(rng)
    expected = fg.fit(table, "y", **options)
    for form in (*write_forms(table, tmp_path)[:3], table, dd.from_pandas(table, npartitions=5)):
        assert_same(fg.fit(form, "y", client=client, **options), expected, table)


@pytest.mark.parametrize("weights", ["w", "values", "1/y^2"])
def test_a_weighted_fit_on_a_cluster_is_the_one_in_memory(weights, client, rng, tmp_path):
    table = drifting(rng)[["x", "z", "y"]].assign(y=lambda t: t.y + 30)
    values = rng.uniform(0, 3, len(table)).round(1)
    table = table.assign(w=values) if weights == "w" else table
    options = {"weights": values if weights == "values" else weights, "max_terms": 30}
    expected = fg.fit(table, "y", **options)
    assert expected.test.mse != fg.fit(table[["x", "z", "y"]], "y", max_terms=30).test.mse
    for form in write_forms(table, tmp_path)[:2]:
        assert_same(fg.fit(form, "y", client=client, **options), expected, table)


@pytest.mark.parametrize("part", [0, 3])
def test_a_dask_frame_whose_file_is_gone(part, client, rng, tmp_path):
    dd.from_pandas(drifting(rng), npartitions=4).to_csv(str(tmp_path / "*.csv"), index=False)
    frame = dd.read_csv(str(tmp_path / "*.csv"))
    os.remove(tmp_path / f"{part}.csv")
    for where in (None, client):
        with pytest.raises(fg.FitgaugeError, match=rf"No such file.*{part}\.csv.*workers"):
            fg.fit(frame, "y", client=where)


def test_a_dask_frame_needs_no_cluster(rng):
    table = drifting(rng)
    frame = dd.from_pandas(table, npartitions=7)
    expected = fg.fit(table[table.x > -0.5], "y", **OPTIONS)
    assert_same(fg.fit(frame[frame.x > -0.5], "y", **OPTIONS), expected, table)


def test_workers_do_the_reading_and_send_back_little(client, rng, tmp_path, monkeypatch):
    table = drifting(rng, 200_000)[["x", "z", "y"]]
    table.to_parquet(tmp_path / "t", row_group_size=50_000)
    sizes, original = [], cluster.Cluster._result

    def result(*arguments):
        sizes.append(len(cluster.cloudpickle.dumps(found := original(*arguments))))
        return found

    monkeypatch.setattr(cluster.Cluster, "_result", result)
    fg.fit(tmp_path / "t", "y", degree=2, test_size=1000, client=client.scheduler.address)
    assert len(sizes) >= 16
    assert max(sizes) < table[:50_000].memory_usage().sum() / 5


@pytest.mark.parametrize("form", [0, 1])
def test_a_killed_worker_changes_nothing(form, client, rng, tmp_path, monkeypatch):
    table = drifting(rng)
    path = write_forms(table, tmp_path)[form]
    expected, calls, original = fg.fit(path, "y", **OPTIONS), [], cluster.Cluster._result
    client.wait_for_workers(2)
    victims = list(client.run(os.getpid).values())

    def result(*arguments):
        calls.append(1)
        if len(calls) == 19:
            psutil.Process(victims.pop()).kill()
        return original(*arguments)

    monkeypatch.setattr(cluster.Cluster, "_result", result)
    assert_same(fg.fit(path, "y", client=client, **OPTIONS), expected, table)
    assert len(victims) == 1


def test_a_file_that_workers_cannot_see(client, rng, tmp_path, monkeypatch):
    path, original = write_forms(drifting(rng), tmp_path)[1], cluster.Cluster.map
    monkeypatch.setattr(cluster.Cluster, "map", lambda *a: os.remove(path) or original(*a))
    with pytest.raises(fg.FitgaugeError, match="workers must all see it"):
        fg.fit(path, "y", client=client)


def test_a_fault_in_the_table_is_the_same_error_on_a_cluster(client, write):
    path = write("x,y\n" + "1.5,2.5\n2.5,3\n" * 9000 + "1,oops\n")
    with pytest.raises(fg.FitgaugeError, match="line 18,002, column 'y'"):
        fg.fit(path, "y", client=client)


def test_an_unreachable_scheduler(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        with pytest.raises(fg.FitgaugeError, match="Cannot reach a Dask scheduler"):
            fg.fit(EXAMPLE, "distance_m", client=f"tcp://127.0.0.1:{own.getsockname()[1]}")
    with pytest.raises(fg.FitgaugeError, match="not int"):
        fg.fit(EXAMPLE, "distance_m", client=8786)


def test_a_scheduler_without_workers_and_one_that_goes_away(rng, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_WORKERLESS_SECONDS", 0)
    path, original = write_forms(drifting(rng), tmp_path)[1], registry.choose
    with start(0) as local:
        with pytest.raises(fg.FitgaugeError, match="no workers"):
            fg.fit(path, "y", client=local.scheduler_address)
        local.scale(1)
        local.wait_for_workers(1)
        monkeypatch.setattr(registry, "choose", lambda *a: local.close() or original(*a))
        with pytest.raises(fg.FitgaugeError, match="Lost the Dask scheduler"):
            fg.fit(path, "y", client=local.scheduler_address, degree=1)


def test_the_command_starts_a_cluster_on_loopback_and_stops_it(tmp_path):
    arguments = ["fit", EXAMPLE, "--target", "distance_m", "--json", "--scheduler", "local"]
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    listening, children = set(), set()
    with psutil.Popen(
        [sys.executable, "-m", "fitgauge", *arguments], stdout=-1, stderr=-1, env=environment
    ) as process:
        while True:
            try:
                output, errors = process.communicate(timeout=0.1)
                break
            except subprocess.TimeoutExpired:
                listening |= addresses(process, children)
    assert (process.returncode, errors, listening) == (0, b"", {"127.0.0.1"})
    assert json.loads(output)["test"]["mse"] == fg.fit(EXAMPLE, "distance_m").test.mse
    assert all(gone(child) for child in children)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("is_started", [False, True])
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_ends_a_local_cluster_in_silence(name, is_started, tmp_path):
    """As a terminal and `timeout` do, it signals the workers too."""
    number, table = getattr(signal, name), tmp_path / "table"
    (scratch := tmp_path / "scratch").mkdir()
    os.mkfifo(table)
    command = [sys.executable, "-m", "fitgauge", "fit", table, "--target=y", "--scheduler=local"]
    options = {"env": {**os.environ, "TMPDIR": str(scratch)}, "start_new_session": True}
    # A shell starts a background job with Ctrl-C ignored, which the command would inherit.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with psutil.Popen(command, stdout=-1, stderr=-1, **options) as process, ExitStack() as stack:
        signal.signal(signal.SIGINT, before)
        while len(process.children()) < 2 and process.poll() is None:
            time.sleep(0.02)
        if is_started:
            stack.enter_context(table.open("wb"))  # This waits until the command reads.
        children = process.children(recursive=True)
        os.killpg(process.pid, number)
        assert process.communicate(timeout=60) == (b"", b"")
    assert process.returncode == 128 + number
    assert all(map(gone, children))
    assert list(scratch.iterdir()) == []


def addresses(process, children):
    try:
        children.update(process.children(recursive=True))
        sockets = [c for own in (process, *children) for c in own.net_connections()]
    except psutil.Error:
        return set()
    return {c.laddr.ip for c in sockets if c.status == psutil.CONN_LISTEN}


def gone(child):
    return not psutil.wait_procs([child], timeout=1)[1] or child.status() == psutil.STATUS_ZOMBIE


def test_a_persisted_frame_needs_no_client_argument(client, rng):
    table = drifting(rng)[["x", "z", "y"]]
    with distributed.Client(client.scheduler.address):
        frame = dd.from_pandas(table, npartitions=4).persist()
        assert_same(fg.fit(frame, "y", degree=2), fg.fit(table, "y", degree=2), table)
        with pytest.raises(fg.FitgaugeError, match="of partition 3"):
            fg.fit(frame.assign(x=frame.x.where(frame.x < 3.5, float("inf"))), "y")

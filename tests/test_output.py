import os
import subprocess
import sys

import pytest

import fitgauge as fg
from fitgauge.runtime.outputs import check_output, replacing

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def write_and_raise(path, error):
    with replacing(path) as stream:
        stream.write(b"new")
        raise error


@pytest.mark.parametrize(
    ("error", "seen"),
    [(KeyboardInterrupt, KeyboardInterrupt), (OSError(28, "No space"), fg.FitgaugeError)],
)
def test_a_failed_write_leaves_the_file_and_no_draft(write, error, seen):
    path = write("old")
    with pytest.raises(seen):
        write_and_raise(path, error)
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])


def test_a_killed_process_leaves_the_file(write):
    path = write("old")
    script = (
        "import os, sys; from fitgauge.runtime.outputs import replacing\n"
        "with replacing(sys.argv[1]) as stream: stream.write(b'new'); stream.flush(); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, path], timeout=60).returncode == 9
    assert path.read_text() == "old"


@posix
def test_a_link_and_the_permissions_survive(write, tmp_path):
    path, link = write("old"), tmp_path / "link"
    path.chmod(0o600)
    link.symlink_to(path)
    with replacing(link) as stream:
        stream.write(b"new")
    assert (path.read_text(), link.is_symlink(), path.stat().st_mode & 0o777) == (
        "new",
        True,
        0o600,
    )


@posix
def test_an_input_is_refused_under_any_name(write, tmp_path):
    path, part = write("old"), write("old", "part.parquet")
    (tmp_path / "soft").symlink_to(path)
    (tmp_path / "hard").hardlink_to(path)
    for name in (path, tmp_path / "soft", tmp_path / "hard", part):
        with pytest.raises(fg.FitgaugeError, match="is an input"):
            check_output(name, [None, path, tmp_path])


def test_a_path_that_cannot_be_written_is_refused(tmp_path):
    for path, cause in [
        (tmp_path, "is a folder"),
        (tmp_path / "a" / "b", "not exist"),
        ("", "path"),
    ]:
        with pytest.raises(fg.FitgaugeError, match=cause):
            check_output(path)


def test_a_read_only_file_is_refused(write):
    path = write("old")
    path.chmod(0o444)
    if os.access(path, os.W_OK):
        pytest.skip("this user may write to any file")
    with pytest.raises(fg.FitgaugeError, match="read-only"):
        check_output(path)


@posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with replacing(path) as stream:
            stream.write(b"new")
        assert (reader.read(), path.is_fifo()) == (b"new", True)


@posix
def test_the_file_on_standard_input_is_an_input(write):
    path = write("old")
    script = (
        "import sys, fitgauge.runtime.outputs as output; output.check_output(sys.argv[1], ['-'])"
    )
    with path.open() as stream:
        command = [sys.executable, "-c", script, path]
        result = subprocess.run(command, stdin=stream, capture_output=True, timeout=60)
    assert b"is an input" in result.stderr

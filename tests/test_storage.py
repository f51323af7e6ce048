import csv
import errno
import io
import os
import stat

import numpy as np
import pandas as pd
import pytest

from jaxsel.io.writing import write_atomically, write_csv


def cells(text):
    return list(csv.reader(io.StringIO(text)))


def test_a_new_file_has_ordinary_permissions(tmp_path):
    (tmp_path / "ordinary").write_bytes(b"")
    write_atomically(tmp_path / "new", b"data")
    assert (tmp_path / "new").read_bytes() == b"data"
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "ordinary").stat().st_mode


def test_overwriting_keeps_permissions_and_links(tmp_path):
    private, link = tmp_path / "private", tmp_path / "link"
    private.write_bytes(b"old")
    private.chmod(0o600)
    link.symlink_to(private)
    write_atomically(link, b"new")
    assert link.is_symlink()
    assert private.read_bytes() == b"new"
    assert stat.S_IMODE(private.stat().st_mode) == 0o600


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_only_the_earlier_file(tmp_path, monkeypatch, failure):
    def fail(descriptor):
        raise failure

    path = tmp_path / "best.json"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        write_atomically(path, b"new")
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(("name", "kind"), [("absent/best.json", FileNotFoundError), ("", IsADirectoryError)])
def test_an_error_names_the_path_that_was_asked_for(tmp_path, name, kind):
    with pytest.raises(kind) as caught:
        write_atomically(tmp_path / name, b"")
    assert caught.value.filename == str(tmp_path / name)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(tmp_path / "pipe", b"data")
        assert reader.read() == b"data"


@pytest.mark.parametrize("text", ["=1+1", "+a", "-a", "@SUM(A1)", " =1", "\t1", "\n=1"])
@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_formulas_stay_text_in_cells_headers_and_the_index(text, dtype):
    frame = pd.DataFrame({text: [text]}, pd.Index([text], name="variable"), dtype=dtype)
    assert cells(write_csv(frame)) == [["variable", f"'{text}"], [f"'{text}", f"'{text}"]]


def test_numbers_and_plain_text_are_left_alone(tmp_path):
    frame = pd.DataFrame({"score": [-0.1 - 0.2, np.nan], 7: [-3, 4], "größe": pd.Series([-1, "a-b"])})
    text = write_csv(frame.iloc[::-1], tmp_path / "out.csv")
    assert text == "score,7,größe\n,4,a-b\n-0.30000000000000004,-3,-1\n"
    assert (tmp_path / "out.csv").read_text(encoding="utf-8") == text


def test_lists_become_json_and_control_characters_are_spelt_out():
    frame = pd.DataFrame([[["=a", np.int64(2)], "\x1b[2J\r=1"], [[], None]], columns=["same", "same"])
    assert cells(write_csv(frame)) == [["same", "same"], ['["=a", 2]', r"\x1b[2J\r=1"], ["[]", ""]]

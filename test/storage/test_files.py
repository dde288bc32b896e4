import os
import threading

import made_recordings as made
import pytest

from mfgan_ros.recordings.bags.reading import Bag
from mfgan_ros.recordings.bags.writing import bag_writer
from mfgan_ros.storage.files import flushing, staged


def state(file):
    status = os.stat(file)  # noqa: PTH116 - it may be a descriptor
    return status.st_ino, status.st_size


def test_new_output_is_on_the_disk_before_the_old_is_given_up(tmp_path, monkeypatch):
    made.put(old := tmp_path / "out/old.txt", "old")
    old_was_there = {}
    monkeypatch.setattr(os, "fsync", lambda file: old_was_there.update({state(file): old.exists()}))
    with staged(tmp_path / "out") as draft:
        made.put(draft / "left/new.txt", "new")
    assert old_was_there[state(tmp_path / "out/left/new.txt")] and not old.exists()


@pytest.mark.parametrize("kind", [".bag", ".db3", ".mcap"])
def test_a_finished_bag_is_whole_on_the_disk(kind, tmp_path, monkeypatch):
    bag, flushed = Bag(made.bag(tmp_path, kind)), []
    monkeypatch.setattr(os, "fsync", lambda file: flushed.append(state(file)))
    with bag_writer(tmp_path / f"out{kind}", kind, bag.connections, {}) as write:
        for record in bag.records(bag.connections):
            write(record)
    assert flushed[-1] == state(tmp_path / f"out{kind}")


def test_a_disk_error_in_the_background_is_not_lost(tmp_path, monkeypatch):
    """Linux reports it to one flush only."""
    failed = threading.Event()

    def fail_once(_):
        if not failed.is_set():
            failed.set()
            raise OSError("bad sector")

    monkeypatch.setattr(os, "fsync", fail_once)
    with pytest.raises(OSError, match="bad sector"), flushing(tmp_path):
        assert failed.wait(60)


def test_an_interruption_between_the_two_renames_keeps_the_old_folder(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    made.put(old := tmp_path / "out/old.txt", "old")
    monkeypatch.setattr(type(tmp_path), "replace", interrupt)
    with pytest.raises(KeyboardInterrupt), staged(tmp_path / "out") as draft:
        made.put(draft / "new.txt", "new")
    assert old.read_text() == "old"

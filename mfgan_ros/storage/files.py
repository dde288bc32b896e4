"""Where cached files live, and output that appears whole or not at all."""

import os
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

FLUSH_PERIOD_S = 0.1


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mfgan_ros"


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a path for a file or folder, which replaces `target` if the block completes."""
    new_folders = [folder for folder in target.parents if not folder.exists()]
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
            draft = Path(scratch, target.name)
            yield draft
            if target.exists():  # a power cut must not cost both the old and the new
                for path in [*draft.rglob("*"), draft]:
                    _flush(path)
            _replace(target, draft)
    except BaseException:
        with suppress(OSError):  # another program has put something there
            for folder in new_folders:
                folder.rmdir()
        raise


@contextmanager
def flushing(file: Path) -> Iterator[None]:
    """Sends a growing file to the disk beside the work, so that little is left for the end."""
    done = threading.Event()

    def keep_up() -> None:
        while not done.wait(FLUSH_PERIOD_S):
            _flush(file)

    with ThreadPoolExecutor(1) as pool:
        flushes = pool.submit(keep_up)
        try:
            yield
        finally:
            done.set()
    flushes.result()
    _flush(file)


def _replace(target: Path, draft: Path) -> None:
    """A rename cannot replace a folder with files, so that steps aside first."""
    aside = draft.with_name(f"{draft.name}.replaced")
    try:
        if draft.is_dir() and target.exists():
            target.rename(aside)
        draft.replace(target)
    finally:
        if aside.exists() and not target.exists():  # interrupted between the two
            aside.rename(target)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

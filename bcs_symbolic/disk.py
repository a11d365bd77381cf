"""Replacing files, all of them or none."""

import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


def replace_files(contents: Mapping[Path, bytes | None]) -> None:
    """Write each file, or remove it where its content is None. A failure undoes everything.

    A file keeps its permissions, and a symbolic link keeps pointing to the file that is written.
    """
    with ExitStack() as undo:
        # Everything that takes disk space happens first. Only renames follow.
        staged = {}
        for path, content in contents.items():
            with _blaming(path):
                if content is not None and path.exists() and not path.is_file():
                    path.write_bytes(content)  # a pipe or a device, which has nothing to lose
                else:
                    target = Path(os.path.realpath(path))
                    staged[path] = target, _stage(target, content, undo)
        with _uninterrupted(), undo:
            for path, (target, staging) in staged.items():
                with _blaming(path):
                    _swap(target, staging, undo)
            undo.pop_all()
            for _, staging in staged.values():
                shutil.rmtree(staging, ignore_errors=True)


def _stage(target: Path, content: bytes | None, undo: ExitStack) -> Path:
    """A folder beside the target, and so on its file system, with the content in `new`."""
    for parent in reversed(target.parents):
        if not parent.exists():
            parent.mkdir()
            undo.callback(_remove_if_empty, parent)
    staging = Path(tempfile.mkdtemp(dir=target.parent, prefix=".staging-"))
    undo.callback(_remove_if_empty, staging)  # an old file that cannot be put back survives here
    if content is not None:
        undo.callback((staging / "new").unlink, missing_ok=True)
        (staging / "new").write_bytes(content)
        if target.exists():
            shutil.copymode(target, staging / "new")
    return staging


def _swap(target: Path, staging: Path, undo: ExitStack) -> None:
    if target.is_file():
        target.replace(staging / "old")
        undo.callback((staging / "old").replace, target)
    if (staging / "new").exists():
        (staging / "new").replace(target)
        undo.callback(target.unlink)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Name the caller's file in an error, not a temporary one."""
    try:
        yield
    except OSError as error:
        raise type(error)(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ignore Ctrl-C for a moment. Only the main thread receives it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)

"""Comparing rendered files with a folder, and replacing them all or not at all."""

import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bcs_symbolic.codegen import BANNER


def default_folder() -> Path:
    """The checkout's `generated`, or for an installed package the working directory's."""
    checkout = Path(__file__).resolve().parents[2]
    return (checkout if (checkout / "pyproject.toml").is_file() else Path()) / "generated"


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return BANNER.encode() in file.readline(200)


def differences(files: dict[str, str], folder: Path) -> dict[str, str]:
    """Each path that is "missing", "changed", or "stale": generated once, and no longer."""
    found = {}
    for name, text in files.items():
        path = folder / name
        if not path.is_file():
            found[name] = "missing"
        elif path.read_bytes().replace(b"\r\n", b"\n") != text.encode():
            found[name] = "changed"
    for top in sorted({name.split("/")[0] for name in files}):
        for path in sorted((folder / top).rglob("*")):
            name = path.relative_to(folder).as_posix()
            if name not in files and path.is_file() and _is_ours(path):
                found[name] = "stale"
    return found


def write(files: dict[str, str], folder: Path) -> dict[str, str]:
    """Bring the folder up to date, and return what differed. Other people's files stay."""
    changes = differences(files, folder)
    if folder.resolve() != default_folder().resolve():
        for name, change in changes.items():
            if change == "changed" and not _is_ours(folder / name):
                raise FileExistsError(
                    f"{folder / name} was not generated; move it or use another folder"
                )
    folder.mkdir(parents=True, exist_ok=True)
    # Everything that takes disk space happens first. Only renames and deletions follow.
    with tempfile.TemporaryDirectory(dir=folder, prefix=".staging-") as staging:
        staged = {name: Path(staging, str(i)) for i, name in enumerate(changes) if name in files}
        for name, path in staged.items():
            path.write_bytes(files[name].encode())
        for name in staged:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with _uninterrupted():
            for name in changes:
                if name in staged:
                    staged[name].replace(folder / name)
                else:
                    (folder / name).unlink()
    return changes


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

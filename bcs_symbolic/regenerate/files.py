"""Comparing rendered files with a folder, and replacing them without touching anyone's work.

Under its banner, each file gets a checksum of its name and text. A file is ours while that holds,
so an edit or a copy under another name makes it the user's.
"""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from bcs_symbolic.disk import BANNER, replace_files

_ROOT = Path(__file__).resolve().parents[2]
_BANNER_LINE = re.compile(rb"\A(.*)" + re.escape(BANNER.encode()) + rb".*?( -->)?\n")
_CHECKSUM_LINE = re.compile(rb"\A(.*\n)\S+ Checksum: [0-9a-f]{16}(?: -->)?\n")


def default_folder() -> Path:
    """The checkout's `generated`, or for an installed package the working directory's."""
    return (_ROOT if _in_checkout() else Path()) / "generated"


def _in_checkout() -> bool:
    """The package may also lie in someone else's project, beside their pyproject.toml."""
    try:
        settings = tomllib.loads((_ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return False
    return settings.get("project", {}).get("name") == "bcs-symbolic"


def _sealed(name: str, text: bytes) -> bytes:
    """The text with its checksum, in a comment of the banner's kind."""
    line = b"Checksum: " + sha256(name.encode() + b"\n" + text).hexdigest()[:16].encode()
    return _BANNER_LINE.sub(
        lambda found: found[0] + found[1] + line + (found[2] or b"") + b"\n", text
    )


def _unsealed(text: bytes) -> bytes:
    return _CHECKSUM_LINE.sub(rb"\1", text)


def _read(path: Path) -> bytes:
    """Git may check files out with CRLF, which is no edit."""
    return path.read_bytes().replace(b"\r\n", b"\n")


def _is_ours(folder: Path, name: str) -> bool:
    text = _read(folder / name)
    return text != (bare := _unsealed(text)) and text == _sealed(name, bare)


def _others_with_banner(files: dict[str, str], folder: Path) -> Iterator[str]:
    for top in sorted({name.split("/")[0] for name in files}):
        for path in sorted((folder / top).rglob("*")):
            name = path.relative_to(folder).as_posix()
            with suppress(PermissionError):  # what we cannot read, we did not write
                if name not in files and path.is_file() and not path.is_symlink():
                    with path.open("rb") as file:
                        if BANNER.encode() in file.readline(200):
                            yield name


def kept(files: dict[str, str], folder: Path) -> list[str]:
    """Files with the banner that are not generated now, and stay as they may be someone's work."""
    return [name for name in _others_with_banner(files, folder) if not _is_ours(folder, name)]


def differences(files: dict[str, str], folder: Path) -> dict[str, str]:
    """Each path that is "missing", "changed", or "stale": ours, and no longer generated."""
    found = {}
    for name, text in files.items():
        if not (folder / name).is_file():
            found[name] = "missing"
        elif _read(folder / name) != _sealed(name, text.encode()):
            found[name] = "changed"
    others = _others_with_banner(files, folder)
    return found | {name: "stale" for name in others if _is_ours(folder, name)}


def write(files: dict[str, str], folder: Path) -> dict[str, str]:
    """Bring the folder up to date, wholly or not at all, and return what differed."""
    changes = differences(files, folder)
    disposable = _in_checkout() and folder.resolve() == default_folder().resolve()

    def in_the_way(name: str) -> bool:
        path = folder / name
        if not path.is_file():
            return os.path.lexists(path)
        loses_nothing = name in files and _unsealed(_read(path)) == files[name].encode()
        return not (disposable or loses_nothing or _is_ours(folder, name))

    if blocked := [f"\n  {folder / name}" for name in changes if in_the_way(name)]:
        raise FileExistsError(
            "nothing was written, because these have no valid checksum and so may be your work. "
            f"Move or delete them, or use another folder:{''.join(blocked)}"
        )
    sealed = {name: _sealed(name, text.encode()) for name, text in files.items()}
    replace_files({folder / name: sealed.get(name) for name in changes})
    return changes

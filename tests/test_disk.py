import os
from itertools import count
from pathlib import Path

import pytest

from bcs_symbolic.disk import replace_files


@pytest.mark.parametrize("failing", range(6))
def test_a_refused_rename_undoes_the_others(tmp_path, monkeypatch, failing):
    """Windows refuses to rename a file that a spreadsheet has open."""
    old = {tmp_path / name: name.encode() for name in "abc"}
    replace_files(old)
    replace, calls = Path.replace, count()

    def refuse_one(source, target):
        if next(calls) == failing:
            raise PermissionError(13, "in use")
        replace(source, target)

    monkeypatch.setattr(Path, "replace", refuse_one)
    new = {"a": b"1", "sub/d": b"2", "b": None, "c": b"3"}
    with pytest.raises(PermissionError, match="in use"):
        replace_files({tmp_path / name: content for name, content in new.items()})
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == old


@pytest.mark.skipif(os.name != "posix", reason="needs links, modes and pipes")
def test_links_permissions_and_pipes_stay_what_they_are(tmp_path):
    private, link, pipe = (tmp_path / name for name in ("private", "link", "pipe"))
    private.touch(0o600)
    link.symlink_to(private)
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        replace_files({link: b"new", pipe: b"piped"})
        assert reader.read() == b"piped"
    assert link.is_symlink()
    assert (private.read_bytes(), private.stat().st_mode & 0o777) == (b"new", 0o600)

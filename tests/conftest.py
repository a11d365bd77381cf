import csv
import os
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

import pytest

# The workers fill the cores already. This must precede NumPy's import.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# `studies` is not installed. Putting the checkout on sys.path would expose it, but would also hide
# an installed bcs_symbolic behind the checkout's.
_studies = PathFinder.find_spec("studies", [str(Path(__file__).parents[1])])
sys.modules["studies"] = module_from_spec(_studies)
_studies.loader.exec_module(sys.modules["studies"])


def pytest_addoption(parser):
    parser.addoption("--first-cases", action="store_true", help="run one case of each test")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if config.getoption("--first-cases"):
        first = {}
        for item in items:
            if not item.get_closest_marker("slow"):
                first.setdefault(item.function, item)
        items[:] = first.values()
    cases = Counter()
    for item in items:
        if every := item.get_closest_marker("every"):
            if cases[item.function] % every.args[0]:
                item.add_marker(pytest.mark.slow)
            cases[item.function] += 1
        # Checking the claims is slow and cached, so one worker takes every test that needs them.
        if "verify" in item.nodeid or "errata" in item.nodeid:
            item.add_marker(pytest.mark.xdist_group("claims"))


@pytest.fixture(scope="session")
def reference():
    """Read a table of tests/data as a list of dicts of strings."""

    def read(name):
        with (Path(__file__).parent / "data" / f"{name}.csv").open() as file:
            return list(csv.DictReader(file))

    return read


@pytest.fixture
def ordinary_users_folder():
    """A folder in which permissions bind. Root ignores them, so it runs the test as nobody."""
    if not hasattr(os, "geteuid"):
        pytest.skip("needs POSIX permissions")
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
    finally:
        os.seteuid(user)


@pytest.fixture
def nearly_full_disk():
    """Within this context the system refuses to make any file longer than `size` bytes."""
    resource = pytest.importorskip("resource")

    @contextmanager
    def limited(size):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    return limited

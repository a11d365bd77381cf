"""The compiled loops against plain NumPy, and when they are set up."""

import os
import shutil
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose, assert_array_equal

import bcs_evaluators
from bcs_evaluators import ExpansionWarning, blocks, multiclass, published, two_level
from bcs_evaluators._runtime.engine import machine_code as compiled
from bcs_evaluators._runtime.engine import plans
from bcs_symbolic import Phi, evaluator

needs_numba = pytest.mark.skipif(compiled.compiler() is None, reason="needs the extra `fast`")
PRICES = ["TAPE", "COMPILE", "LOAD", "START"]


def both_ways(call, scope=vars(plans)):  # noqa: B008
    """The result by plain NumPy, and by loops that cost nothing to set up."""
    results, kernels = [], []
    with pytest.MonkeyPatch.context() as patch:
        run = scope["Loops"].__call__
        patch.setattr(scope["Loops"], "__call__", lambda *x: (kernels.append(x), run(*x))[1])
        for price in (np.inf, 0):
            for name in PRICES:
                patch.setitem(scope, name, price)
            assert not kernels
            results.append(call())
    assert kernels
    return results


def designs(size):
    random = np.random.default_rng(0)
    return {
        "n_variables": random.integers(2, 30, size, np.int8),
        "n1": random.integers(20, 300, size),
        "n2": 1.0 * random.integers(20, 300, size),
        "prior1": random.uniform(0.1, 0.9, size).astype(np.float32),
        "population": random.integers(1, 3, size),
    }


D = np.random.default_rng(1).uniform(0.1, 9, 203)
CALLS = {
    "series": lambda x: two_level.epmc(**x, n_sites=4, d2_mean=D, d2_contrast=D[::-1], order=2),
    "default": lambda x: two_level.epmc(**x, d2_mean=D),
    "moments": lambda x: two_level.moments(**x, n_sites=[[3], [9]], d2_mean=D),
    "blocks": lambda x: blocks.epmc(
        blocks=[blocks.Block(x.pop("n_variables"), 3, [1.5, 0.2])], **x, order=1
    ),
    "bayes": lambda x: two_level.bayes_error(d2=D * (D > 1), prior1=x["prior1"]),
    "printed": lambda x: published.okamoto_error(**x, d2=D),
    "guarded": lambda x: multiclass.two_class_corrections(**x, d2=D),
}


@needs_numba
@pytest.mark.filterwarnings("ignore::bcs_evaluators.ExpansionWarning")
@pytest.mark.parametrize("name", CALLS)
def test_the_loops_round_as_numpy_does(name):
    plain, fast = both_ways(lambda: CALLS[name](designs(len(D))))
    assert np.isfinite(plain).mean() > 0.3
    assert_array_equal(fast, plain)


@needs_numba
def test_every_kind_of_step_in_a_users_formula():
    x, y = sp.symbols("x y", real=True)
    f = evaluator(
        [
            sp.Piecewise(
                (sp.Max(x, y), (x > 0) & ~(y >= 1)), (sp.Min(x, -y), sp.Ne(x, y) | (y < x))
            ),
            Phi(sp.exp(sp.sin(x) * y) / (1 + abs(y))) * x + sp.floor(y) + sp.atan2(x, y) ** y,
            sp.Max(sp.sqrt(x), y) + sp.Mod(x, 3) + sp.sign(y) * sp.ceiling(x),
            x <= y,
            x,
            sp.pi,
        ]
    )
    grid = np.r_[np.arange(-3, 3, 0.25), np.nan]
    with warnings.catch_warnings(action="ignore"):
        plain, fast = both_ways(lambda: f(x=grid[:, None], y=grid), f.func.__globals__)
    assert_array_equal(fast, plain)


@needs_numba
@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("n1", 30.5, "n1 must be a whole number"),
        ("n1", np.inf, "n1 must be a whole number"),
        ("d2", -1, "d2 must be finite and not negative"),
        ("n_variables", 99, "n_variables must be at most"),
    ],
)
def test_the_loops_miss_no_bad_argument(name, value, message):
    def call():
        x = {key: np.full(200_001, 30.0) for key in ("n_variables", "n1", "n2", "d2")}
        x[name][-2] = value
        with pytest.raises(ValueError, match=message + r".* at index \[199999\]"):
            published.kubokawa_limit(**x)

    both_ways(call)


@needs_numba
def test_the_loops_miss_no_impossible_design_whose_formula_is_finite():
    sites = np.r_[np.full(99, 3), 1]

    def call():
        with pytest.raises(ValueError, match=r"d2_contrast must be zero.* at index \[99\]"):
            two_level.epmc(**design, n_sites=sites, d2_contrast=3)

    design = {"n_variables": 5, "n1": 30, "n2": 30, "d2_mean": 3, "order": 0}
    two_level.epmc(**design, n_sites=sites + 1, d2_contrast=3)  # only a first call is checked ahead
    both_ways(call)


@needs_numba
def test_gaps_and_poles_are_reported_as_without_the_loops():
    size = 200_000
    x = {key: np.full(size, 30.0) for key in ("n_variables", "n1", "n2")}
    x["n1"][5], x["n_variables"][-1] = np.nan, 58
    d2 = np.ma.masked_equal(np.arange(size) % 70_001 + 1, 9)

    def call():
        with pytest.warns(ExpansionWarning, match=r"1 of 200,000 designs, first at index \[199999"):
            return published.kubokawa_limit(**x, d2=d2)

    plain, fast = both_ways(call)
    assert np.flatnonzero(np.isnan(fast)).tolist() == [5, 8, 70_009, 140_010, size - 1]
    assert_array_equal(fast, plain)


def test_a_bad_single_number_is_refused_before_a_large_batch_is_traced():
    with pytest.raises(ValueError, match="some block must have a column"):
        blocks.epmc(blocks=[blocks.Block(3, 0, [0])], n1=np.full(10**6, 20), n2=20)


def test_threads_do_not_share_buffers():
    sizes = np.arange(40.0, 40_040)

    def error(d2):
        return two_level.epmc(n_variables=5, n1=sizes, n2=sizes, d2_mean=d2, order=1)

    distances = np.linspace(3, 9, 16)
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(error, distances))
    alone = [two_level.epmc(n_variables=5, n1=99, n2=99, d2_mean=x, order=1) for x in distances]
    assert_allclose(np.array(together)[:, 59], alone, rtol=1e-13)


_SCRIPT = """
import gc, sys
import numpy as np
{before}
from bcs_evaluators import two_level
from bcs_evaluators._runtime.engine import plans

def error(size):
    return two_level.epmc(n_variables=5, n1=np.arange(size) + 40, n2=40, d2_mean=3, order=1)[0]

error(100_000)
assert not sys.modules.get("numba"), "a call waited for a compiler that cannot pay"
plans.START, plans.COMPILE = plans.START / 100, plans.COMPILE / 100
values = {{error(100_000) for _ in range(30)}}
kernels = [x.kernel for x in gc.get_objects() if type(x) is plans.Loops and x.kernel]
print(len(values), len(kernels), sum(sum(x.stats.cache_hits.values()) for x in kernels))
"""


def run_script(before="", **variables):
    """The distinct values, the kernels in use, and those that came from disk."""
    environment = {k: v for k, v in os.environ.items() if "CACHE" not in k} | variables
    command = [sys.executable, "-W", "error", "-c", _SCRIPT.format(before=before)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return tuple(map(int, done.stdout.split()))


@needs_numba
def test_compiled_code_is_cached_outside_the_install(tmp_path):
    install = tmp_path / "site" / "bcs_evaluators"
    shutil.copytree(Path(bcs_evaluators.__file__).parent, install)
    files = sorted(install.rglob("*"))
    place = {"PYTHONPATH": str(install.parent), "PYTHONDONTWRITEBYTECODE": "1"}
    place["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    assert run_script(**place) == (1, 1, 0)
    assert run_script(**place) == (1, 1, 1)
    assert sorted(install.rglob("*")) == files


@needs_numba
def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path):
    (tmp_path / "file").touch()
    assert run_script(XDG_CACHE_HOME=str(tmp_path / "file")) == (1, 1, 0)


def test_numba_is_optional():
    assert run_script("sys.modules['numba'] = None") == (1, 0, 0)

"""The compiled loops against plain NumPy, and that no failure of theirs costs an answer."""

import gc
import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from unittest.mock import Mock

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from bcs_evaluators import ExpansionWarning, blocks, multiclass, published, two_level
from bcs_evaluators._runtime.engine import machine_code, plans
from bcs_evaluators._runtime.engine.arguments import Argument
from bcs_evaluators._runtime.engine.loops import Loops
from bcs_evaluators._runtime.engine.tape import Tape
from bcs_evaluators._runtime.engine.threads import in_threads, thread_limit
from bcs_evaluators._runtime.engine.tracing import Trace
from bcs_symbolic import Phi, evaluator

needs_llvmlite = pytest.mark.skipif(not find_spec("llvmlite"), reason="needs the extra `fast`")


@pytest.fixture(autouse=True)
def compiler_on_with_threads(monkeypatch):
    monkeypatch.delenv("BCS_DISABLE_JIT", raising=False)
    monkeypatch.setenv("BCS_NUM_THREADS", "3")


def both_ways(call):
    """The result by plain NumPy, and by loops that cost nothing to set up."""
    results, used = [], []
    plans.plan_for.cache_clear()
    with pytest.MonkeyPatch.context() as patch:
        run = Loops.__call__
        patch.setattr(Loops, "__call__", lambda *x: (used.append(True), run(*x))[1])
        for price in (np.inf, 0):
            patch.setattr(plans, "TAPE_PRICE", price)
            patch.setattr(plans, "COMPILE_PRICE", price)
            assert not used
            results.append(call())
    plans.plan_for.cache_clear()
    assert used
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


@needs_llvmlite
@pytest.mark.filterwarnings("ignore::bcs_evaluators.ExpansionWarning")
@pytest.mark.parametrize("name", CALLS)
def test_the_loops_round_as_numpy_does(name):
    plain, fast = both_ways(lambda: CALLS[name](designs(len(D))))
    assert np.isfinite(plain).mean() > 0.3
    assert_array_equal(fast, plain)


@needs_llvmlite
def test_every_kind_of_step_in_a_users_formula(monkeypatch):
    x, y = sp.symbols("x y", real=True)
    formulas = [
        sp.Piecewise((sp.Max(x, y), (x > 0) & ~(y >= 1)), (sp.Min(x, -y), sp.Ne(x, y) | (y < x))),
        Phi(sp.exp(sp.sin(x) * y) / (1 + abs(y))) * x + sp.floor(y) + sp.atan2(x, y) ** y,
        sp.Max(sp.sqrt(x), y) + sp.Mod(x, 3) + sp.sign(y) * sp.ceiling(x),
        x <= y,
        x,
        sp.pi,
    ]
    grid = np.r_[np.arange(-4, 4, 1 / 64), np.nan]
    assert grid.size**2 > plans.COMPILE_PRICE
    monkeypatch.setattr(np, "frompyfunc", wrapping_a_loop := Mock(wraps=np.frompyfunc))
    with warnings.catch_warnings(action="ignore"):
        fast = evaluator(formulas)(x=grid[:, None], y=grid)
        assert wrapping_a_loop.called
        monkeypatch.setenv("BCS_DISABLE_JIT", "1")
        plain = evaluator(formulas)(x=grid[:, None], y=grid)
    assert_array_equal(fast, plain)


@needs_llvmlite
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


@needs_llvmlite
def test_the_loops_miss_no_impossible_design_whose_formula_is_finite():
    sites = np.r_[np.full(99, 3), 1]

    def call():
        two_level.epmc(**design, n_sites=sites + 1, d2_contrast=3)  # a first call is checked ahead
        with pytest.raises(ValueError, match=r"d2_contrast must be zero.* at index \[99\]"):
            two_level.epmc(**design, n_sites=sites, d2_contrast=3)

    design = {"n_variables": 5, "n1": 30, "n2": 30, "d2_mean": 3, "order": 0}
    both_ways(call)


@needs_llvmlite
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


def traced(formula):
    return Trace(lambda x, y: (formula(x, y), True), [None, None])


def by_tape(formula):
    return lambda x, y: Tape(traced(formula), [x.shape, y.shape])(x, y)


def by_loops(formula):
    loops = Loops(traced(formula))
    return lambda x, y: loops(np.broadcast_shapes(x.shape, y.shape), [x, y])


each_way = pytest.mark.parametrize("way", [by_tape, pytest.param(by_loops, marks=needs_llvmlite)])
EXTREMES = np.array([0, -0.0, 5e-324, 1e-200, 0.3, -1, 2, 7.5, 1e200, -1e308, np.inf, np.nan])
FORMULAS = {
    "arithmetic": lambda x, y: (x + y, x - y, x * y, x / y, -x, abs(x), np.sqrt(x), np.floor(x)),
    "extremes": lambda x, y: (np.maximum(x, y) + 1, np.minimum(x, y) + 1, np.maximum(x, np.nan)),
    "comparisons": lambda x, y: (x < y, x <= y, x == y, x != y, x >= y, x > y),
    "logic": lambda x, y: ((x < y) & (y < 2) | ~(x > 0), (x < y) ^ True, np.logical_or(x, y)),
    "truths as numbers": lambda x, y: ((x < y) * x, (x < y) + (x < 1), (x < y) * 1 + (x < 1)),
    "truths from ufuncs": lambda x, y: np.where(np.isnan(x) | ~np.isfinite(y), 1, y),
    "chosen truths": lambda x, y: np.where(x, x < y, False) & np.where(x < 1, True, np.signbit(y)),
    "special": lambda x, y: special.betaln(np.exp(special.ndtr(x)), np.log1p(np.abs(y))) * x,
    "integer argument": lambda x, y: (special.eval_legendre(3, x), np.ldexp(y, 2)),
    "several outputs": lambda x, y: (*np.modf(x), special.fresnel(y)[1] * x),
    "signed zeros": lambda x, y: (x * 0.0, x * -0.0),
    "constants": lambda x, y: (np.nan, 3, np.float64(2), True, x),
    "only NaN": lambda x, y: np.nan,
    "only a number": lambda x, y: 2.5,
}


def bits(result):
    """Each value's bits, at the full shape, and with every NaN alike."""
    parts = result if type(result) is tuple else (result,)
    values = np.array([np.broadcast_to(x, (len(EXTREMES),) * 2) for x in parts], float)
    return np.where(np.isnan(values), np.nan, values).view(np.int64)


@each_way
@pytest.mark.parametrize("name", FORMULAS)
def test_a_trace_gives_numpys_bits(way, name):
    x, y = np.meshgrid(EXTREMES, EXTREMES)
    with np.errstate(all="ignore"):
        assert_array_equal(bits(way(FORMULAS[name])(x, y)), bits(FORMULAS[name](x, y)))


def error_raised(function, *operands):
    with np.errstate(all="ignore", over="raise", under="raise"):
        try:
            function(*operands)
        except FloatingPointError:
            return True
    return False


RISKY = {
    "product": lambda x, y: x * y,
    "hidden by a quotient": lambda x, y: 1 / (x * x + y),
    "before a ufunc": lambda x, y: np.arctan(x * y) + y,
    "in a ufunc": lambda x, y: np.exp(x) / 2,
    "after a ufunc": lambda x, y: np.abs(np.cbrt(x)) * y,
    "in the branch not taken": lambda x, y: np.where(x > np.inf, x * y, 1.0),
    "in a test that cannot hold": lambda x, y: (x * y < x) & (x * y > x),
    "with NaN": lambda x, y: x * y + np.nan,
    "at values that padding might have": lambda x, y: np.where(x > 1, 1.0, 1e300) * 1e300 + y,
}


@each_way
@pytest.mark.parametrize("name", RISKY)
def test_overflow_and_underflow_are_reported_as_by_numpy(way, name):
    formula, raised = RISKY[name], set()
    function = way(formula)
    for case, (a, b) in enumerate(np.broadcast(*np.meshgrid(EXTREMES, EXTREMES))):
        x, y = np.full((2, 1 + case % 11), 3.0)  # of each length up to a few vectors
        place = case // 11 % len(x)
        x[place], y[place] = a, b
        expected = error_raised(formula, x, y)
        assert error_raised(function, x, y) == expected, (a, b)
        raised.add(expected)
        with np.errstate(all="ignore"), warnings.catch_warnings(action="error"):
            function(x, y)
    assert raised == {True, False}


def test_an_overflow_among_fixed_inputs_is_reported_by_every_call():
    arguments = [Argument(name, "real", -np.inf) for name in "xy"]
    plan = plans.Plan(lambda _, *x: x, lambda xp, x, y: y / np.exp(1e3 * x), arguments, [1, None])
    assert plan.compiled(((), (10**6,)), 10**6) is None
    assert error_raised(plan.in_numpy(((), (9,))), np.float64(1), np.ones(9))


@needs_llvmlite
def test_machine_code_is_freed_only_after_its_loops():
    kept, x = by_loops(lambda x, y: x * y), np.arange(9.0)
    engines = len(machine_code._ENGINES)
    for factor in range(2, 8):
        assert_array_equal(by_loops(lambda x, y, k=factor: k * x)(x, x), factor * x)
        gc.collect()
    assert len(machine_code._ENGINES) <= engines + 2
    assert_array_equal(kept(x, x), x * x)


def test_workers_keep_the_order_and_the_callers_errstate():
    meeting = threading.Barrier(3, timeout=60)

    def task(item):
        if 1 <= item <= 3:
            meeting.wait()
        return item, np.geterr()["over"]

    with np.errstate(over="raise"):
        assert in_threads(task, range(40), 40) == [(item, "raise") for item in range(40)]


def test_a_workers_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        in_threads(lambda item: 1 / (item - 30), range(40), 40)


def test_the_work_is_done_if_no_thread_will_start(monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", Mock(side_effect=RuntimeError))
    assert in_threads(abs, range(40), 40) == list(range(40))


@pytest.mark.parametrize(("text", "limit"), [("1", 1), ("7", 7), ("0", 1), ("", 5), ("many", 5)])
def test_the_thread_limit(monkeypatch, text, limit):
    monkeypatch.setenv("BCS_NUM_THREADS", text)
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    assert thread_limit() == limit


def large_batch():
    return two_level.epmc(n_variables=5, n1=np.arange(200_000) + 40, n2=40, d2_mean=3, order=1)


@needs_llvmlite
@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("check_jit_execution", OSError),
        ("parse_assembly", RuntimeError),
        ("create_mcjit_compiler", AttributeError),
    ],
)
def test_a_compiler_that_fails_costs_only_time(monkeypatch, name, error):
    expected = large_batch()
    monkeypatch.setattr(f"llvmlite.binding.{name}", failing := Mock(side_effect=error))
    machine_code.load_llvm.cache_clear()
    plans.plan_for.cache_clear()
    for _ in range(2):
        assert_array_equal(large_batch(), expected)
    plans.plan_for.cache_clear()
    assert failing.call_count == 1


_PRELUDE = """
import gc, os, sys, threading
import numpy as np
from bcs_evaluators import two_level
from bcs_evaluators._runtime.engine import loops, machine_code

def error(size=200_000):
    return two_level.epmc(n_variables=5, n1=np.arange(size) + 40, n2=40, d2_mean=3, order=1)

def report():
    same = np.array_equal(error()[:100], first)
    compiled = any(type(x) is loops.Loops for x in gc.get_objects())
    print("same" if same else "different", "compiled" if compiled else "numpy", flush=True)

first = error(100)
assert "llvmlite" not in sys.modules, "a small call waited for the compiler"
"""


def output_of(script, **variables):
    # Python 3.12 warns of any fork among threads.
    options = ["-W", "error", "-W", "ignore:This process:DeprecationWarning"]
    command = [sys.executable, *options, "-c", _PRELUDE + script]
    done = subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


@needs_llvmlite
def test_compiling_needs_no_numba_and_writes_nothing(tmp_path):
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "TMPDIR"], str(tmp_path))
    assert output_of("sys.modules['numba'] = None; report()", **folders) == "same compiled"
    assert not list(tmp_path.iterdir())


def test_the_compiler_can_be_switched_off():
    script = "report(); assert 'llvmlite' not in sys.modules"
    assert output_of(script, BCS_DISABLE_JIT="1") == "same numpy"


@pytest.mark.parametrize("error", ["ImportError", "OSError"])
def test_llvmlite_may_be_absent_or_broken(tmp_path, error):
    (tmp_path / "llvmlite.py").write_text(f"raise {error}")
    assert output_of(f"sys.path.insert(0, {str(tmp_path)!r}); report()") == "same numpy"


@needs_llvmlite
def test_a_thread_may_outlive_the_main_one():
    script = """
running = threading.Event()
def later():
    running.set()
    threading.main_thread().join()
    report()
threading.Thread(target=later).start()
running.wait()
"""
    assert output_of(script) == "same compiled"


@needs_llvmlite
def test_first_callers_may_come_at_once():
    script = """
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(4) as pool:
    results = list(pool.map(error, [200_000] * 12))
assert all(np.array_equal(x, results[0]) for x in results)
report()
"""
    assert output_of(script) == "same compiled"


@needs_llvmlite
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_during_a_compilation_can_run_and_compile():
    script = """
import signal, time
error()
compiling, new_engine = threading.Event(), machine_code._new_engine
machine_code._new_engine = lambda text: (compiling.set(), time.sleep(0.2), new_engine(text))[-1]
large = dict(d2=np.ones(200_000))
threading.Thread(target=two_level.bayes_error, kwargs=large).start()
compiling.wait()
if not os.fork():
    signal.alarm(60)
    compiling.clear()
    two_level.bayes_error(**large, prior1=0.3)
    assert compiling.is_set()
    report()
    os._exit(0)
os.wait()
"""
    assert output_of(script) == "same compiled"

"""The two-class evaluators against simulation."""

from itertools import groupby

import numpy as np

from bcs_evaluators import published, two_level
from bcs_symbolic.papers.tables import read_table
from bcs_symbolic.simulate import exact_error

from .climb import climb
from .designs import Arguments, extreme_design, nearby_design, offset_design, ordinary_design
from .report import Report, Settings

TOLERANCE = 2e-4  # that `two_level.epmc` promises

# Our arguments, and their columns in the paper's tables.
_COLUMNS = {"n_variables": "m", "n_sites": "u", "n1": "n1", "n2": "n2", "d2_mean": "d2"}


def paper_designs(settings: Settings) -> Report:
    """Printed, derived and simulated errors on the 216 designs of Roy and Pavlenko."""
    records: list[dict] = []
    for row in settings.track(read_table("roy_pavlenko", "tables_1_3")):
        design: dict = {name: int(row[column]) for name, column in _COLUMNS.items()}
        simulated = exact_error(**design, tolerance=3e-5, seed=settings.seed + len(records))
        *shape, d2 = design.items()
        printed = published.roy_pavlenko_epmc(**dict(shape), d2=d2[1])
        errors = {"printed": printed, "derived": two_level.epmc(**design)}
        errors |= {"simulated": simulated.mean, "standard_error": simulated.standard_error}
        records.append(design | {name: float(value) for name, value in errors.items()})

    def gap(record: dict, source: str = "printed") -> float:
        return abs(record[source] - record["simulated"])

    def sizes(record: dict) -> tuple[int, int]:
        return record["n1"] + record["n2"], record["n1"]

    worst = [max(group, key=gap) for _, group in groupby(sorted(records, key=sizes), sizes)]
    printed_misses, misses = (
        [gap(r, source) for r in records] for source in ("printed", "derived")
    )
    return Report(
        "Roy and Pavlenko's designs: the printed formula's worst for each pair of sizes",
        ["m", "u", "n1", "n2", "D²", "printed", "derived", "simulated"],
        [
            [str(record[name]) for name in _COLUMNS]
            + [f"{record[source]:.4f}" for source in ("printed", "derived", "simulated")]
            for record in worst
        ],
        f"On all {len(records)} designs the printed formula misses by up to "
        f"{max(printed_misses):.4f} ({np.mean(printed_misses):.4f} on average), and the derived "
        f"one by up to {max(misses):.5f} ({np.mean(misses):.5f}).",
        bool(np.max(misses) <= TOLERANCE + 4 * 3e-5 and np.mean(misses) <= 5e-5),
        records,
    )


def miss(design: Arguments) -> float:
    """How far the default is from the value at a quarter of its tolerance, by stricter methods.

    That value is slow with a few subjects at many sites, and there the sampler stands in for it.
    """
    value = two_level.epmc(**design)
    if design["n1"] + design["n2"] >= 14 or design["n_sites"] < 3 or design["n_variables"] == 1:
        return float(abs(value - two_level.epmc(**design, tolerance=TOLERANCE / 4)))
    simulated = exact_error(**design, runs=2**16)
    return max(0.0, float(abs(value - simulated.mean)) - 4.5 * simulated.standard_error)


def random_designs(settings: Settings) -> Report:
    """`two_level.epmc` on ordinary and extreme designs, and on a climb from the worst of them."""
    rng = np.random.default_rng(settings.seed)
    kinds = {"ordinary": ordinary_design, "extreme": extreme_design, "structured": offset_design}
    found = {
        kind: [(design := draw(rng), miss(design)) for _ in settings.track(range(settings.designs))]
        for kind, draw in kinds.items()
    }
    worst = {kind: sorted(pairs, key=lambda pair: -pair[1]) for kind, pairs in found.items()}
    starts = [design for pairs in worst.values() for design, _ in pairs[: 1 + len(pairs) // 100]]
    climbed = [
        climb(start, miss, nearby_design, rng, min(settings.designs, 100))
        for start in settings.track(starts)
    ]
    worst["climbed"] = sorted(climbed, key=lambda pair: -pair[1])
    rows, records, passed = [], [], True
    for kind, pairs in worst.items():
        # The worst of each kind also meets a check that shares nothing with the evaluator.
        design, largest = pairs[0]
        simulated = exact_error(**design, tolerance=1e-4, seed=settings.seed)
        gap = abs(two_level.epmc(**design) - simulated.mean)
        passed &= bool(np.max([x for _, x in pairs]) <= 0.75 * TOLERANCE)
        passed &= bool(gap <= TOLERANCE + 4 * simulated.standard_error)
        rows.append([kind, str(len(pairs)), f"{largest:.6f}", f"{gap:.5f}"])
        records += [design | {"kind": kind, "miss": size} for design, size in pairs]
    return Report(
        "Random two-class designs",
        ["kind", "designs", "largest miss", "that design against simulation"],
        rows,
        f"Every design must get an answer within {TOLERANCE}. A miss is from the value at a "
        "quarter of that tolerance, and the simulations have a standard error of 0.0001.",
        passed,
        records,
    )

"""The two-class evaluators against simulation."""

import warnings
from itertools import groupby

import numpy as np

from bcs_evaluators import ExpansionWarning, published, two_level
from bcs_symbolic.papers.tables import read_table
from bcs_symbolic.simulate import exact_error

from .designs import extreme_design, ordinary_design
from .report import Report, Settings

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

    def miss(record: dict, source: str = "printed") -> float:
        return abs(record[source] - record["simulated"])

    def sizes(record: dict) -> tuple[int, int]:
        return record["n1"] + record["n2"], record["n1"]

    worst = [max(group, key=miss) for _, group in groupby(sorted(records, key=sizes), sizes)]
    printed_misses, misses = (
        [miss(r, source) for r in records] for source in ("printed", "derived")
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
        bool(np.max(misses) <= 0.0015 and np.mean(misses) <= 0.0001),
        records,
    )


def random_designs(settings: Settings) -> Report:
    """`two_level.epmc` on ordinary and extreme designs: how often it answers, and how well."""
    rng = np.random.default_rng(settings.seed)
    kinds = {"ordinary": ordinary_design, "extreme": extreme_design}
    records: list[dict] = []
    for kind in settings.track([kind for kind in kinds for _ in range(settings.designs)]):
        design = kinds[kind](rng)
        with warnings.catch_warnings(action="ignore", category=ExpansionWarning):
            derived = float(two_level.epmc(**design))
        record = design | {"kind": kind, "derived": None, "simulated": None}
        if not np.isnan(derived):
            simulated = exact_error(**design, tolerance=2e-4, seed=settings.seed + len(records))
            record |= {"derived": derived, "simulated": float(simulated.mean)}
        records.append(record)
    misses = {
        kind: [
            abs(r["derived"] - r["simulated"])
            for r in records
            if r["kind"] == kind and r["derived"] is not None
        ]
        for kind in kinds
    }
    shares = {kind: len(misses[kind]) / settings.designs for kind in kinds}
    largest = {kind: max(misses[kind], default=0) for kind in kinds}
    # The share is itself an estimate, so allow it three standard errors.
    least_share = 0.95 - 3 * np.sqrt(0.95 * 0.05 / settings.designs)
    return Report(
        "Random two-class designs",
        ["kind", "designs", "answered", "largest miss"],
        [
            [kind, str(settings.designs), f"{shares[kind]:.1%}", f"{largest[kind]:.4f}"]
            for kind in kinds
        ],
        "An answer must be within 0.005, and 95% of ordinary designs must get one.",
        bool(max(largest.values()) <= 0.005 and shares["ordinary"] >= least_share),
        records,
    )

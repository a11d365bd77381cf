"""The k-class evaluators against simulation."""

from itertools import product

import numpy as np

from bcs_evaluators import multiclass
from bcs_symbolic.papers.tables import read_table
from bcs_symbolic.simulate import ErrorRow, estimator_study

from .class_designs import Population
from .report import Report, Settings

_MEANS = multiclass.Rates._fields[1:4]
_VARIANCES = multiclass.Rates._fields[4:]

UNEQUAL_DESIGNS = (
    Population([[0, 0], [1.8, 0]], [40, 100], [0.6, 0.4]),
    Population([[0, 0, 0], [2, 0, 0], [0.7, 1.8, 0]], [45, 120, 70], [0.25, 0.45, 0.3]),
    Population(
        [[0, 0, 0], [2, 0, 0], [0.5, 2.2, 0], [0.8, 0.6, 1.8]],
        [50, 130, 80, 60],
        [0.3, 0.2, 0.35, 0.15],
    ),
)

_TABLE_MEANS = [[1, 0], [0, 1], [0, 0]]
_TABLE_RUNS = 1000
_TABLE_ROWS = {
    "apparent": "1 - ACCR",
    "apparent_corrected": "e_A",
    "plugin": "1 - PCCR",
    "plugin_corrected": "e_P",
    "leave_one_out": "leave-one-out",
    "bootstrap": "bootstrap",
    "actual": "e(T)",
}


def first_order(settings: Settings) -> Report:
    """The 1/N terms of `rates` beside simulated ones, at k = 2, 3 and 4."""
    records: list[dict] = []
    for population in settings.track(UNEQUAL_DESIGNS):
        derived = multiclass.rates(**population.for_rates(), order=1)
        study = estimator_study(**population.for_study(), runs=100_000, seed=settings.seed)
        for names, base in (_MEANS, derived.bayes), (_VARIANCES, 0 * derived.bayes):
            terms = np.array([getattr(derived, name) for name in names]) - base
            for (name, term), own in product(zip(names, terms, strict=True), range(len(base))):
                simulated = getattr(study, name)[own]
                # The remainder is of order 1/N beside the terms themselves.
                remainder = 4 * abs(terms[:, own]).max() / min(population.sizes)
                records.append(
                    {"k": len(base), "class": own + 1, "quantity": name}
                    | {"derived": float(term[own]), "simulated": float(simulated.mean - base[own])}
                    | {"allowed": float(4 * simulated.standard_error + remainder)}
                )
    worst = max(abs(r["derived"] - r["simulated"]) / r["allowed"] for r in records)
    figures = "derived", "simulated", "allowed"
    return Report(
        "k classes: the 1/N terms of the first class, with unequal sizes and priors",
        ["k", "quantity", "derived", "simulated", "allowed miss"],
        [
            [str(r["k"]), r["quantity"], *(f"{r[name]:.5f}" for name in figures)]
            for r in records
            if r["class"] == 1
        ],
        f"Means are shown less the Bayes rate. Over all classes the largest miss is {worst:.0%} of "
        "what four standard errors and the O(1/N²) remainder allow.",
        worst <= 1,
        records,
    )


def _table_cells(printed: dict[str, str], row: ErrorRow) -> list[dict]:
    """A printed cell reproduces if it is within three of its standard errors, and its rounding."""
    share = row.replaced.mean[-1]
    simulated = {
        "value": (row.value.mean[-1], row.value_sd[-1]),
        "mse": (row.mse.mean[-1], row.squared_error_sd[-1]),
        "replaced": (_TABLE_RUNS * share, _TABLE_RUNS * np.sqrt(share * (1 - share))),
    }
    cells = []
    for column, (mean, sd) in simulated.items():
        if text := printed[column]:
            error, digits = sd / np.sqrt(_TABLE_RUNS), len(text.partition(".")[2])
            cells.append(
                {"size": int(printed["size"]), "row": printed["row"], "column": column}
                | {"printed": text, "simulated": float(mean), "standard_error": float(error)}
                | {"reproduces": bool(abs(float(text) - mean) <= 3 * error + 0.5 * 10.0**-digits)}
            )
    return cells


def _table_study(size: int, seed: int) -> dict[str, ErrorRow]:
    def corrections(d2: np.ndarray) -> multiclass.Corrections:
        return multiclass.corrections(d2=d2, sizes=[size] * 3, n_variables=2, order=1)

    design: dict = {"means": _TABLE_MEANS, "sizes": [size] * 3, "seed": seed}
    slow = estimator_study(**design, bootstraps=100, runs=10_000)
    quick = estimator_study(**design, leave_one_out=True, corrections=corrections, runs=50_000)
    return slow.rows | quick.rows


def schervish_table(settings: Settings) -> Report:
    """Schervish's Table 1, printed beside simulated. Only e_A and e_P rest on our evaluators."""
    studies = {size: _table_study(size, settings.seed) for size in settings.track([10, 20])}
    records = [
        cell
        for printed in read_table("schervish", "table_1")
        for cell in _table_cells(printed, studies[int(printed["size"])][printed["row"]])
    ]
    kept = max(
        abs(rows[f"{name}_corrected"].value.mean[-1] - rows["actual"].value.mean[-1])
        / abs(rows[name].value.mean[-1] - rows["actual"].value.mean[-1])
        for rows, name in product(studies.values(), ("apparent", "plugin"))
    )
    failed = dict.fromkeys(_TABLE_ROWS[r["row"]] for r in records if not r["reproduces"])
    return Report(
        "Schervish's Table 1: estimates of the third class's error",
        ["size", "estimator", "column", "printed", "simulated", "s.e.", "reproduces"],
        [
            [
                *(str(r["size"]), _TABLE_ROWS[r["row"]], r["column"], r["printed"]),
                *(f"{r['simulated']:.4f}", f"{r['standard_error']:.4f}"),
                "yes" if r["reproduces"] else "NO",
            ]
            for r in records
        ],
        f"A cell reproduces within three standard errors of the paper's {_TABLE_RUNS} runs. Rows "
        f"with a cell that does not: {', '.join(failed) or 'none'}. The derived corrections leave "
        f"at most {kept:.0%} of the bias of the apparent and plug-in errors.",
        bool(kept <= 0.2),
        records,
    )

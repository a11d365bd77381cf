"""The learning curve, and the error over subjects and sites."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bcs_symbolic.applied.extra import require
from bcs_symbolic.applied.planning import expected
from bcs_symbolic.applied.planning.allocation import first_step, sizes_at
from bcs_symbolic.applied.planning.design import Design, HasDesign, checked_design
from bcs_symbolic.applied.planning.goal import Goal
from bcs_symbolic.applied.planning.work import Work, working
from bcs_symbolic.runtime.engine.functions import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_VISIBLE = 0.005  # the tolerance of what is drawn
_REACH = 4  # plots run from this many times fewer subjects than the design's to as many times more


def new_figure() -> "Figure":
    """A figure outside pyplot, which needs no display and keeps no global state."""
    require("matplotlib.figure")
    from matplotlib.figure import Figure

    return Figure(figsize=(7, 4.5), dpi=150, layout="constrained")


def learning_curve(
    design: Design | HasDesign,
    *,
    rule: str = "free",
    target: ArrayLike | None = None,
    classes: Sequence[str] | None = None,
    n_jobs: int | None = None,
) -> "Figure":
    """Each class's expected error and the overall one, at sizes around the design's.

    `classes` names them in the legend, in place of their numbers.
    """
    design = checked_design(design)
    figure, seen = new_figure(), design.under(rule)
    limits = [] if target is None else Goal.read(target, None, design.n_classes).limits.tolist()
    sizes = _sizes_around(seen, 40)
    with working(n_jobs) as work:
        errors = _sketch(design, rule, sizes, work)
    axes, totals = figure.subplots(), sizes.sum(axis=1)
    axes.plot(totals, errors @ design.priors, color="black", linewidth=2.5, label="overall")
    names = range(1, design.n_classes + 1) if classes is None else classes
    for index, (name, column) in enumerate(zip(names, errors.T, strict=True)):
        # Staggered marks keep apart classes whose curves coincide.
        marks = {"marker": "o", "markersize": 4, "markevery": (index, design.n_classes)}
        axes.plot(totals, column, linewidth=1, label=f"class {name}", **marks)
    axes.plot(totals[[0, -1]], [seen.bayes_error] * 2, ":", color="grey", label="Bayes error")
    # A limit far above every curve would only squash them.
    for index, limit in enumerate({x for x in limits if x < min(1.5 * errors.max(), 1)}):
        label = None if index else "target"
        axes.plot(totals[[0, -1]], [limit] * 2, "--", color="crimson", label=label)
    axes.axvline(sum(design.sizes), color="grey", linewidth=0.8, label="this design")
    axes.set(ylabel="expected error", title=f"{_title(design, rule)}, sites: {design.n_sites}")
    _subject_axis(axes)
    for text in figure.legend(loc="outside right upper", frameon=False).get_texts():
        text.set_parse_math(False)
    return figure


def site_map(
    design: Design | HasDesign,
    alternatives: Sequence[Design],
    *,
    rule: str = "free",
    target: float | None = None,
    n_jobs: int | None = None,
) -> "Figure":
    """The expected overall error over subjects and sites, around `design`.

    `alternatives` are the same population at two or more increasing numbers of sites.
    """
    figure, sites = new_figure(), [checked_design(other).n_sites for other in alternatives]
    if len(sites) < 2 or min(np.diff(sites)) <= 0:
        raise ValueError(f"the map needs two or more increasing numbers of sites, got {sites}")
    design = checked_design(design)
    sizes = _sizes_around(design, 20)
    with working(n_jobs) as work:
        errors = np.array([_sketch(x, rule, sizes, work) @ x.priors for x in alternatives])
    axes, grid = figure.subplots(), (sizes.sum(axis=1), sites, np.ma.masked_invalid(errors))
    filled = axes.contourf(*grid, levels=12, cmap="YlGnBu")
    figure.colorbar(filled, label="expected overall error")
    if target is not None and np.nanmin(errors) < target < np.nanmax(errors):
        axes.contour(*grid, levels=[target], colors="crimson", linestyles="--")
        axes.plot([], [], color="crimson", linestyle="--", label=f"target {target:g}")
    mark = {"color": "white", "markeredgecolor": "black", "clip_on": False, "zorder": 3}
    axes.plot(sum(design.sizes), design.n_sites, "o", label="this design", **mark)
    axes.set(ylabel="sites", title=_title(design, rule))
    if sites[-1] > 30 * sites[0]:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:,.0f}")
    else:
        axes.yaxis.get_major_locator().set_params(integer=True)
    _subject_axis(axes)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def _sizes_around(design: Design, count: int) -> Floats:
    own = min(design.sizes)
    least = max(first_step(design.sizes, design.n_variables), own // _REACH)
    return sizes_at(design.sizes, np.union1d(np.geomspace(least, _REACH * own, count).round(), own))


def _sketch(design: Design, rule: str, sizes: Floats, work: Work) -> Floats:
    """Class errors good enough to draw, for sizes (points, k); NaN where the rule has too few."""
    errors = np.full(sizes.shape, np.nan)
    valid = sizes.sum(axis=1) - design.n_classes >= design.rule_dimension(rule)
    if valid.any():
        seen = design.under(rule, sizes[-1])
        errors[valid] = expected.errors(seen, sizes[valid], work["progress"], tolerance=_VISIBLE)
    return errors


def _title(design: Design, rule: str) -> str:
    return f"The {rule} rule. Variables: {design.n_variables}"


def _subject_axis(axes: "Axes") -> None:
    from matplotlib.ticker import LogLocator

    axes.set(xscale="log", xlabel="subjects in all")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.tick_params(axis="x", which="minor", labelbottom=False)

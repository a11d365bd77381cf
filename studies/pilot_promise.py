"""How often a study planned from a pilot, at assurance 0.9, misses its target on normal data.

`python -m studies.pilot_promise` prints the table in docs/data.md. Planning is the slow step, so
many pilots are drawn and sorted by their estimated distances, and the middle one of each stratum is
planned. The chance that its study misses comes from the true population.
"""

from contextlib import suppress
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from bcs_symbolic import Design, from_pilot, sample_size, target_chance
from bcs_symbolic.applied.planning.sizing import UnreachableTargetError


class Case(NamedTuple):
    name: str
    sizes: tuple[int, ...]
    variables: int
    shifts: list  # (classes, sites) in the first variable, or (classes, sites, variables)
    target: float | list[float]
    rule: str = "free"
    sites: int | None = None  # of the study, if not the pilot's

    def means(self):
        shifts = np.atleast_3d(self.shifts)
        return np.pad(shifts, [(0, 0), (0, 0), (0, self.variables - shifts.shape[2])])

    def correlations(self):
        return np.linspace(0.3, 0.7, self.variables)

    def draw(self, rng):
        y, means, rho = (
            np.repeat(range(len(self.sizes)), self.sizes),
            self.means(),
            self.correlations(),
        )
        own = rng.normal(size=(len(y), 1, self.variables)) * rho**0.5
        return means[y] + own + rng.normal(size=means[y].shape) * (1 - rho) ** 0.5, y

    def truth(self):
        means = self.means()[:, :1].repeat(self.sites, axis=1) if self.sites else self.means()
        return Design.from_population(
            means=means,
            sigma0=np.eye(self.variables),
            sigma1=np.diag(self.correlations()),
            sizes=self.sizes,
            priors=np.divide(self.sizes, sum(self.sizes)),
        )


TRIANGLE = [[[0, 0]], [[2.5, 0]], [[1.25, 2.165]]]
CASES = [
    Case("One site", (20, 20), 5, [[0], [2]], 0.2),
    Case("An easy target", (20, 20), 5, [[0], [2]], 0.28),
    Case("Just out of reach", (20, 20), 5, [[0], [2]], 0.158),
    Case("Many variables", (20, 20), 20, [[0], [2.5]], 0.2),
    Case("A large pilot", (100, 100), 5, [[0], [2]], 0.2),
    Case("Each class, unequal", (30, 10), 5, [[0], [2.5]], [0.12, 0.3]),
    Case("Signal in both blocks", (20, 20), 5, [[0, 0, 0], [0.5, 1, 1.5]], 0.25),
    Case("Constant rule", (20, 20), 5, [[0, 0, 0], [0.5, 1.5, 2.5]], 0.22, "constant"),
    Case("From 3 sites to 1", (20, 20), 5, [[0] * 3, [2] * 3], 0.22, "constant", 1),
    Case("From 3 sites to 8", (20, 20), 5, [[0] * 3, [1.5] * 3], 0.2, "constant", 8),
    Case("Three classes", (20, 20, 20), 5, TRIANGLE, 0.25),
    Case("Three in a line", (20, 20, 20), 5, [[0], [2], [4]], 0.28),
]


def outcome(case, strata, each=25, known=False):
    """The shares of pilots that are promised a size, and that are promised one and miss."""
    rng, truth, designs = np.random.default_rng(0), case.truth(), []
    for _ in range(strata * each):
        design = from_pilot(*case.draw(rng)).design
        designs.append(design.with_sites(case.sites) if case.sites else design)
    designs.sort(key=lambda design: np.sqrt(design.under(case.rule).d2).sum())
    goal, misses = {"target": case.target, "rule": case.rule}, []
    for design in designs[each // 2 :: each]:
        with suppress(UnreachableTargetError):
            found = sample_size(
                Design(**asdict(design)) if known else design, **goal, assurance=0.9
            )
            misses.append(1 - target_chance(truth.with_sizes(found.sizes), **goal).mean)
    return len(misses) / strata, sum(misses) / strata


if __name__ == "__main__":
    print("| Population | Pilot | Bayes error | Target | Promised | Promised and missed |")
    print("|---|---|---|---|---|---|")
    for case in CASES:
        bayes = case.truth().under(case.rule).bayes_error
        cells = [case.name, " + ".join(map(str, case.sizes)), f"{bayes:.3f}", str(case.target)]
        promised, missed = outcome(case, 20)
        print("|", " | ".join([*cells, f"{promised:.0%}", f"{missed:.1%}"]), "|", flush=True)

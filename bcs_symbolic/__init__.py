"""Derive, verify and compile the error-rate theory of linear discriminant analysis."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0.dev0"

# Each name loads its layer on first use, so that planning never pays for SymPy.
_EXPORTS = {
    "applied.data": ("BCSClassifier", "estimate_error", "from_long", "from_wide", "from_pilot"),
    "applied.planning": (
        "Design",
        "Study",
        "expected_error",
        "sample_size",
        "target_chance",
        "cheapest_mix",
        "learning_curve",
        "site_map",
    ),
    "calculus": (
        "Wishart",
        "Normal",
        "expectation",
        "variance",
        "covariance",
        "cumulant",
        "existence_condition",
        "expand_in",
        "probability",
    ),
    "numeric.monte_carlo": ("monte_carlo",),
    "numeric.evaluator": ("evaluator",),
    "notation": ("Phi", "phi"),
    "notation.typeset": ("say", "tell"),
    "verify": ("Claim", "check"),
    "theory.catalogue": ("derived",),
}
_LAYER = {name: layer for layer, names in _EXPORTS.items() for name in names}
# A star import and help() must work without the extra.
__all__ = [name for name, layer in _LAYER.items() if layer != "applied.data"]


def __getattr__(name: str) -> Any:
    if name not in _LAYER:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAYER[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)

"""The frame of bcs_evaluators: its entry point and its runtime."""

import json

from bcs_symbolic import __version__
from bcs_symbolic.disk import BANNER
from bcs_symbolic.numeric.source import module, runtime_modules

_MODULES = ["blocks", "multiclass", "published", "two_level"]
_ON_FIRST_USE = '''
def __getattr__(name: str) -> Any:
    """A module loads on first use."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")


def __dir__() -> list[str]:
    return __all__'''


def outputs() -> dict[str, str]:
    doc = "Error rates of linear discriminant analysis. Needs only NumPy and SciPy."
    imports = [
        "from importlib import import_module\nfrom typing import TYPE_CHECKING, Any",
        "from ._runtime.designs import MAX_CLASSES\n"
        "from ._runtime.engine.arguments import ExpansionWarning",
        f"if TYPE_CHECKING:\n    from . import {', '.join(_MODULES)}",
        f"__all__ = {json.dumps(['MAX_CLASSES', 'ExpansionWarning', *_MODULES])}\n"
        f'__version__ = "{__version__}"',
        _ON_FIRST_USE,
    ]
    files = {f"_runtime/{name}": text for name, text in runtime_modules().items()}
    files["__init__.py"] = module("bcs_symbolic.regenerate", doc, imports, [])
    files["py.typed"] = f"# {BANNER}.\n"
    return {f"bcs_evaluators/{name}": text for name, text in files.items()}

"""The frame of bcs_evaluators: its entry point and its runtime."""

from bcs_symbolic import __version__
from bcs_symbolic.codegen import BANNER
from bcs_symbolic.codegen.python import module, runtime_modules


def outputs() -> dict[str, str]:
    doc = "Error rates of linear discriminant analysis. Needs only NumPy and SciPy."
    imports = [
        "from . import blocks, multiclass, published, two_level\n"
        "from ._runtime.arguments import ExpansionWarning\n"
        "from ._runtime.class_designs import MAX_CLASSES",
        '__all__ = ["MAX_CLASSES", "ExpansionWarning", "blocks", "multiclass", "published", '
        f'"two_level"]\n__version__ = "{__version__}"',
    ]
    files = {f"_runtime/{name}": text for name, text in runtime_modules().items()}
    files["__init__.py"] = module("bcs_symbolic.regenerate", doc, imports, [])
    files["py.typed"] = f"# {BANNER}.\n"
    return {f"bcs_evaluators/{name}": text for name, text in files.items()}

"""One message for whichever library of the extra `data` is missing."""

from importlib import import_module


def require(*modules: str) -> None:
    for module in modules:
        try:
            import_module(module)
        except ImportError:
            raise ImportError(
                f'this needs {module}; in the checkout, run pip install ".[data]"'
            ) from None

"""LLVM's assembly language as functions that Python can call. Nothing else imports llvmlite."""

import ctypes
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import Any

# Every call of llvmlite is made under this lock, and a fork waits for it. Otherwise a child could
# inherit llvmlite's own lock from a thread that it does not have, and wait for ever.
_LLVM_LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_LLVM_LOCK.acquire,
        after_in_parent=_LLVM_LOCK.release,
        after_in_child=_LLVM_LOCK.release,
    )

# An engine owns the memory of its machine code. Here it outlives the last reference to its
# functions until the next compilation, so that it too is freed under the lock.
_ENGINES: dict[Any, list[weakref.ref]] = {}


def compiler_switched_off() -> bool:
    return os.getenv("BCS_DISABLE_JIT", "") not in ("", "0")


@cache
def load_llvm() -> Any:
    """llvmlite's bindings. This raises if they are absent or broken, or may not run code here."""
    with _LLVM_LOCK:
        llvm = import_module("llvmlite.binding")
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        llvm.check_jit_execution()
        return llvm


def compile_functions(text: str, names: Sequence[str], arguments: Sequence[type]) -> list[Callable]:
    """The named functions, which take these ctypes and return nothing. They release the GIL."""
    prototype = ctypes.CFUNCTYPE(None, *arguments)
    with _LLVM_LOCK:
        _free_unused_engines()
        engine = _new_engine(text)
        addresses = [engine.get_function_address(name) for name in names]
        if not all(addresses):
            raise RuntimeError("LLVM gave no code for a function")
        functions: list[Callable] = [prototype(address) for address in addresses]
        _ENGINES[engine] = [weakref.ref(function) for function in functions]
    return functions


def _new_engine(text: str) -> Any:
    llvm = load_llvm()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=llvm.get_host_cpu_features().flatten()
    )
    module = llvm.parse_assembly(text)
    module.verify()  # which raises, where the code generator would end the process
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine


def _free_unused_engines() -> None:
    for engine, functions in list(_ENGINES.items()):
        if all(function() is None for function in functions):
            del _ENGINES[engine]

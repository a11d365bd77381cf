"""A loop over the designs, written in LLVM's assembly language.

Each instruction rounds as its ufunc does: there are no fast-math flags, so LLVM neither reorders
nor fuses them. A loop is a function `(rows, constants, size, row_length)`. It reads and writes the
first `size` doubles of each row, and `size` must be at least `LANES`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .tracing import Value, select

LANES = 4  # designs that an instruction takes at once; `python -m benchmarks.prices` tries others

_ARITHMETIC: dict[Callable, str] = {
    np.add: "fadd {doubles} {0}, {1}",
    np.subtract: "fsub {doubles} {0}, {1}",
    np.multiply: "fmul {doubles} {0}, {1}",
    np.divide: "fdiv {doubles} {0}, {1}",
    np.negative: "fneg {doubles} {0}",
    np.sqrt: "call {doubles} @llvm.sqrt.{suffix}({doubles} {0})",
    np.absolute: "call {doubles} @llvm.fabs.{suffix}({doubles} {0})",
    np.floor: "call {doubles} @llvm.floor.{suffix}({doubles} {0})",
}
# Where an operand is NaN, a condition that starts with "o" is false, and one with "u" true.
_COMPARISONS: dict[Callable, str] = {
    np.less: "olt",
    np.less_equal: "ole",
    np.greater: "ogt",
    np.greater_equal: "oge",
    np.equal: "oeq",
    np.not_equal: "une",
}
_EXTREMES: dict[Callable, str] = {np.maximum: "ogt", np.minimum: "olt"}
_LOGIC: dict[Callable, str] = {np.bitwise_and: "and", np.bitwise_or: "or", np.bitwise_xor: "xor"}

_DECLARATIONS = """
declare {doubles} @llvm.sqrt.{suffix}({doubles})
declare {doubles} @llvm.fabs.{suffix}({doubles})
declare {doubles} @llvm.floor.{suffix}({doubles})
"""
# The last pass steps back so as to end at the last design. Padding could overflow by itself.
_LOOP = """
define void @{name}(ptr %rows, ptr %constants, i64 %size, i64 %row_length) nounwind {{
entry:
  %sink = alloca {doubles}
  %last = sub i64 %size, {lanes}
  br label %pass
pass:
  %first = phi i64 [0, %entry], [%next, %pass]
  %column = getelementptr double, ptr %rows, i64 %first
  {body}
  %ahead = add i64 %first, {lanes}
  %fits = icmp slt i64 %ahead, %last
  %next = select i1 %fits, i64 %ahead, i64 %last
  %more = icmp slt i64 %first, %last
  br i1 %more, label %pass, label %exit
exit:
  ret void
}}
"""


def has_instruction(step: Value) -> bool:
    """Whether a loop can do this step. Any other stays a call of NumPy or SciPy."""
    if step.is_truth:
        return step.function in _COMPARISONS or step.function in _LOGIC or step.function is select
    if step.dtype != float:
        return False
    return step.function in _ARITHMETIC or step.function in _EXTREMES or step.function is select


class ModuleWriter:
    """The text of some loops, and the constants that they read. `rows` is by a value's number.

    Constants are read from a table, each repeated `LANES` times. That compiles faster than
    literals do, and LLVM cannot use them to drop an operation along with its overflow.
    """

    def __init__(self, rows: Mapping[int, int]) -> None:
        self._rows = rows
        self._doubles, self._truths = f"<{LANES} x double>", f"<{LANES} x i1>"
        self._words = {"doubles": self._doubles, "suffix": f"v{LANES}f64", "lanes": LANES}
        self._slots: dict[bytes, int] = {}  # by a constant's bytes, which tell -0.0 from 0.0
        self.text = _DECLARATIONS.format(**self._words)

    def constants(self) -> np.ndarray:
        return np.frombuffer(b"".join(self._slots))[:, None].repeat(LANES, axis=1)

    def add_loop(self, name: str, steps: Sequence[Value]) -> None:
        """It loads what other steps have made, and stores each of its own that has a row."""
        self._lines: list[str] = []
        # The registers that hold a value, by its number: as doubles, as truth values, or both.
        self._as_doubles: dict[int, str] = {}
        self._as_truths: dict[int, str] = {}
        for step in steps:
            self._compute(step)
            if step.number in self._rows:
                self._store(self._double(step), self._address(step))
        self.text += _LOOP.format(name=name, body="\n  ".join(self._lines), **self._words)

    def _compute(self, step: Value) -> None:
        function, operands = step.function, step.operands
        if function in _ARITHMETIC:
            instruction = _ARITHMETIC[function].format(*map(self._double, operands), **self._words)
            self._as_doubles[step.number] = self._emit(instruction)
        elif function in _LOGIC:
            x, y = map(self._truth, operands)
            self._as_truths[step.number] = self._emit(f"{_LOGIC[function]} {self._truths} {x}, {y}")
        elif function in _COMPARISONS:
            x, y = map(self._kept, operands)
            self._as_truths[step.number] = self._compare(_COMPARISONS[function], x, y)
        elif function in _EXTREMES:
            x, y = map(self._kept, operands)
            extreme = self._choose(self._compare(_EXTREMES[function], x, y), x, y)
            self._as_doubles[step.number] = self._choose(self._compare("uno", x, x), x, extreme)
        else:
            condition, yes, no = self._truth(operands[0]), *map(self._kept, operands[1:])
            self._as_doubles[step.number] = self._choose(condition, yes, no)

    def _double(self, x: Any) -> str:
        if type(x) is not Value:
            return self._constant(x)
        if x.number not in self._as_doubles:
            if truth := self._as_truths.get(x.number):
                instruction = f"uitofp {self._truths} {truth} to {self._doubles}"
            else:
                instruction = f"load {self._doubles}, ptr {self._address(x)}, align 8"
            self._as_doubles[x.number] = self._emit(instruction)
        return self._as_doubles[x.number]

    def _truth(self, x: Any) -> str:
        if type(x) is Value and x.number in self._as_truths:
            return self._as_truths[x.number]
        return self._compare("une", self._kept(x), "zeroinitializer")

    def _kept(self, x: Any) -> str:
        """As `_double`, but computed even if LLVM finds no use for it, since it may overflow."""
        register = self._double(x)
        if type(x) is Value and x.function in _ARITHMETIC:
            self._store(register, "%sink")
        return register

    def _constant(self, x: np.ndarray) -> str:
        slot = self._slots.setdefault(np.float64(x).tobytes(), len(self._slots))
        address = self._emit(f"getelementptr {self._doubles}, ptr %constants, i64 {slot}")
        # Unless it is volatile, LLVM loads it once and then spills it, which only adds work.
        return self._emit(f"load volatile {self._doubles}, ptr {address}, align 8")

    def _address(self, x: Value) -> str:
        offset = self._emit(f"mul i64 %row_length, {self._rows[x.number]}")
        return self._emit(f"getelementptr double, ptr %column, i64 {offset}")

    def _compare(self, condition: str, x: str, y: str) -> str:
        return self._emit(f"fcmp {condition} {self._doubles} {x}, {y}")

    def _choose(self, condition: str, yes: str, no: str) -> str:
        doubles = self._doubles
        return self._emit(f"select {self._truths} {condition}, {doubles} {yes}, {doubles} {no}")

    def _store(self, register: str, address: str) -> None:
        self._lines.append(f"store volatile {self._doubles} {register}, ptr {address}, align 8")

    def _emit(self, instruction: str) -> str:
        """Add an instruction, and give the register that holds its result."""
        register = f"%r{len(self._lines)}"
        self._lines.append(f"{register} = {instruction}")
        return register

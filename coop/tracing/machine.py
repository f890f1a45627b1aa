"""From a graph to machine code, for one lane or several."""

from collections.abc import Callable
from typing import Any

from llvmlite import binding as llvm
from llvmlite import ir

from coop.kernel.jit.optimiser import ENTRY, target_machine
from coop.kernel.math.scalars import splat, words_like
from coop.tracing.graph import OPERATIONS, Symbol

WORD = ir.IntType(64)
ROUTINE = ir.FunctionType(WORD, [WORD])  # takes its record's address
OPTIMISATION = 1  # of the code generator alone: the graph has been simplified already


class Writer:
    """Writes a routine. `read` gives the value of a node that is no operation, when that is first needed."""

    def __init__(self, lanes: int, read: Callable[[Symbol], Any]) -> None:
        self.real = ir.DoubleType() if lanes == 1 else ir.VectorType(ir.DoubleType(), lanes)
        self.truth = ir.IntType(1) if lanes == 1 else ir.VectorType(ir.IntType(1), lanes)
        self.words = words_like(self.real)
        self.function = ir.Function(ir.Module(), ROUTINE, ENTRY)
        self.builder = ir.IRBuilder(self.function.append_basic_block())
        self.record = self.function.args[0]
        self._read = read
        self._values: dict[int, Any] = {}

    def value(self, operand: Any) -> Any:
        """Of a constant, or of a node whose operands have been written."""
        if not isinstance(operand, Symbol):
            return splat(self.truth if type(operand) is bool else self.real, operand)
        if operand.index not in self._values:
            operation = OPERATIONS.get(operand.name)
            operands = map(self.value, operand.operands)
            self._values[operand.index] = operation.emit(self.builder, *operands) if operation else self._read(operand)
        return self._values[operand.index]

    def pointer(self, address: Any, offset: int, kind: Any) -> Any:
        return self.builder.inttoptr(self.builder.add(address, WORD(offset)), kind.as_pointer())

    def load(self, address: Any, offset: int, kind: Any = WORD) -> Any:
        return self.builder.load(self.pointer(address, offset, kind), align=8)

    def store(self, address: Any, offset: int, value: Any) -> None:
        self.builder.store(value, self.pointer(address, offset, value.type), align=8)

    def call(self, routine: Any, record: Any) -> Any:
        return self.builder.call(self.builder.inttoptr(routine, ROUTINE.as_pointer()), [record])

    def begin_block(self) -> None:
        """Go on in a new basic block."""
        block = self.function.append_basic_block()
        self.builder.branch(block)
        self.builder.position_at_end(block)

    def object_file(self, optimisation: int = OPTIMISATION) -> bytes:
        module = llvm.parse_assembly(str(self.function.module))
        module.triple = llvm.get_process_triple()
        return target_machine(optimisation).emit_object(module)

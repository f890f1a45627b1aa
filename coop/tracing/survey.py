"""Where a trace finds its numbers: the pieces of memory that it reaches from one record, and what it takes as given."""

import ctypes
from dataclasses import dataclass
from typing import Any, NamedTuple

from coop.kernel.integrate.lanes import ALIAS, EQUAL, EQUAL_REAL, POINTER, Block
from coop.kernel.jit.lowering import Role
from coop.kernel.jit.record import Record

WORD_BYTES = 8


def _bits_at(address: int) -> int:
    return ctypes.c_int64.from_address(address).value


@dataclass(frozen=True, eq=False)
class Piece:
    """A record, an array, or the pointers of a list of records."""

    number: int
    address: int
    path: tuple[str | int, ...]  # the fields and indices that lead to it


class Word(NamedTuple):
    piece: Piece
    offset: int  # in bytes
    role: Role
    is_integer: bool

    @property
    def address(self) -> int:
        return self.piece.address + self.offset

    def peek(self) -> Any:
        return (ctypes.c_int64 if self.is_integer else ctypes.c_double).from_address(self.address).value


class Survey:
    """`rows` say how to find the same pieces from another record, and whether that is of the same build."""

    def __init__(self, root: Record) -> None:
        self.pieces = [Piece(0, root.address, ())]
        self.rows: list[tuple[int, int, int, int]] = []
        self._noted: set[tuple[int, int, int, int]] = set()

    def _note(self, row: tuple[int, int, int, int]) -> None:
        if row not in self._noted:
            self._noted.add(row)
            self.rows.append(row)

    def follow(self, parent: Piece, offset: int, key: str | int) -> Piece:
        """The piece that a pointer leads to."""
        address = _bits_at(parent.address + offset)
        self.pieces.append(Piece(len(self.pieces), address, (*parent.path, key)))
        self.rows.append((POINTER, parent.number, offset, 0))
        return self.pieces[-1]

    def expect(self, piece: Piece, offset: int, is_integer: bool = True) -> int:
        """A word's bits, which the trace is then valid for."""
        bits = _bits_at(piece.address + offset)
        self._note((EQUAL if is_integer else EQUAL_REAL, piece.number, offset, bits))
        return bits

    def overlap(self, first: Piece, second: Piece) -> None:
        """Two pieces have been found to share memory."""
        if first is not second:
            self._note((ALIAS, first.number, second.address - first.address, second.number))


def numbers_not_shared(block: Block, root: Record) -> set[int]:
    """The addresses of the Fixed numbers that a trace of `root` must not build in, if it is to serve a Block's runs.

    There are none if the two differ in more than real numbers.
    """
    pieces = [root.address]
    addresses = set()
    for kind, piece, offset, expected in block.survey.tolist():
        if not pieces[piece]:  # the other runs' numbers led them to a record that this one lacks
            return set()
        address = pieces[piece] + offset
        if kind == POINTER:
            pieces.append(_bits_at(address))
        elif kind == EQUAL_REAL and _bits_at(address) != expected:
            addresses.add(address)
        elif (kind == EQUAL and _bits_at(address) != expected) or (kind == ALIAS and address != pieces[expected]):
            return set()
    return addresses | {pieces[piece] + offset for piece, offset in block.words[1 : block.first_input].tolist()}

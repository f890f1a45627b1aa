"""Calling traced code for several runs at once, each in a lane of the processor's vectors.

A Block gives the same bits as the routine that it was traced from. It works on an image: the numbers that it needs are
copied there from each run's records, and its results are copied back. Where it cannot answer, it changes nothing.
`Kept` numbers stay in the image while a run keeps coming to the same Block. They have two sets of slots, one that is
read and one that is written, which change places after each call.
"""

import numpy as np

from coop.kernel.jit.compiler import inlined, kernel
from coop.kernel.jit.memory import peek, poke
from coop.kernel.jit.record import Index, Indices, Ints, IntTable, Record
from coop.kernel.jit.routine import Routine, invoke

LONGEST_REST = 64  # calls that a lane sits out after it has failed several times in a row
QUAD = 4  # neighbouring lanes are copied together, which takes half the time

# The kinds of row in a Block's `survey`
POINTER = 0  # the word is the address of the next piece of memory
EQUAL = 1  # it is an integer, and has the row's value
ALIAS = 2  # it lies where the piece with the row's number begins
EQUAL_REAL = 3  # it is a real number, and has the row's bits

# What a Block says of each lane, in slot 0
FAILED = 0  # a guard has, in this call
ANSWERED = -1
UNSUITED = 1  # a guard on Fixed numbers has failed, and so always will


class Block(Record):
    """A word of a run is given by the number of a piece of memory, and an offset. Piece 0 is the run's own record."""

    code: Routine  # takes a Station
    survey: IntTable  # rows of a kind, a piece, an offset and a value, which all hold for a run that the code fits
    words: IntTable  # a piece and an offset for each slot of the image, up to the second set of Kept numbers
    first_input: Index  # the slots between slot 0 and this one hold Fixed numbers
    first_result: Index
    first_output: Index  # from here on, results are copied back only on request
    first_kept: Index


class Station(Record):
    """The Blocks of one routine, as the runs of one group use them."""

    image: Ints  # a row of lanes for each slot
    blocks: list[Block]  # each for runs of another build
    chosen: int  # among those
    roots: Indices  # the address of each lane's run
    pieces: IntTable  # their addresses: a row of lanes for each
    seated: int  # a bit for each lane that fits the chosen Block, and whose Fixed numbers are in the image
    keeping: int  # a bit for each lane whose Kept numbers are in the image, and out of date in its records
    reads_at: int  # the slots between `first_kept` and the set that is read next
    writes_at: int
    failures: Ints  # of each lane, in a row
    rest: Ints
    unsuited: Ints  # for each lane, a bit for each Block that has found it so
    misfits: int  # counts the calls that no Block was there for


@kernel
def _fits(station: Station, block: Block, lane: int) -> bool:
    """The rows are in the order in which the routine reads them, so no pointer is followed that it would not follow."""
    survey = block.survey
    pieces = station.pieces
    pieces[0, lane] = station.roots[lane]
    count = 1
    for row in range(len(survey)):
        address = pieces[survey[row, 1], lane] + survey[row, 2]
        if survey[row, 0] == POINTER:
            pieces[count, lane] = peek(address)
            count += 1
        elif survey[row, 0] == ALIAS:
            if address != pieces[survey[row, 3], lane]:
                return False
        elif peek(address) != survey[row, 3]:
            return False
    return True


@inlined
def _copy_side_by_side(station: Station, lane: int, count: int, first: int, end: int, shift: int, inward: bool) -> None:
    """For `count` lanes from this one on. Unsigned indices spare Numba its test for a negative one."""
    width = len(station.roots)
    words = station.blocks[station.chosen].words
    pieces = station.pieces
    image = station.image
    for slot in range(max(first, 0), end):
        piece = np.uint64(words[slot, 0])
        offset = words[slot, 1]
        for k in range(count):
            address = pieces[piece, np.uint64(lane + k)] + offset
            place = np.uint64((slot + shift) * width + lane + k)
            if inward:
                image[place] = peek(address)
            else:
                poke(address, image[place])


@inlined
def _copy(station: Station, lanes: int, first: int, end: int, shift: int, inward: bool) -> None:
    """Between the records and some slots, or those `shift` further on."""
    full = (1 << QUAD) - 1
    lane = 0
    while lanes >> lane:
        if lanes >> lane & full == full:
            _copy_side_by_side(station, lane, QUAD, first, end, shift, inward)
            lane += QUAD
            continue
        if lanes >> lane & 1:
            _copy_side_by_side(station, lane, 1, first, end, shift, inward)
        lane += 1


@kernel
def _copy_in(station: Station, lanes: int, first: int, end: int, shift: int) -> None:
    _copy(station, lanes, first, end, shift, True)


@kernel
def _copy_back(station: Station, lanes: int, first: int, end: int, shift: int) -> None:
    _copy(station, lanes, first, end, shift, False)


@kernel
def _seat(station: Station, lane: int) -> bool:
    """The first run to be seated chooses the Block."""
    for number, block in enumerate(station.blocks):
        is_open = (number == station.chosen or not station.seated) and not station.unsuited[lane] >> number & 1
        if is_open and _fits(station, block, lane):
            if not station.seated:
                station.reads_at = 0
                station.writes_at = len(block.words) - block.first_kept
            station.chosen = number
            station.seated |= 1 << lane
            _copy_in(station, 1 << lane, 1, block.first_input, 0)
            return True
    return False


@inlined
def unseat(station: Station, lane: int) -> None:
    station.seated &= ~(1 << lane)
    station.failures[lane] = 0
    station.rest[lane] = 0
    station.unsuited[lane] = 0


@inlined
def _note_failure(station: Station, lane: int) -> None:
    station.rest[lane] = min(station.failures[lane] ** 2, LONGEST_REST)
    station.failures[lane] += 1


@kernel
def _is_ready(station: Station, lane: int) -> bool:
    is_seated = station.seated >> lane & 1
    if station.rest[lane]:
        station.rest[lane] -= 1
    elif is_seated or _seat(station, lane):
        return True
    else:
        _note_failure(station, lane)
    station.misfits += not is_seated
    return False


@kernel
def attempt(station: Station, lanes: int) -> int:
    """Run the routine in the lanes whose bits are set. Returns those in which that was done.

    It must be `keeping` no others.
    """
    width = len(station.roots)
    for lane in range(width):
        if lanes >> lane & 1 and not _is_ready(station, lane):
            lanes ^= 1 << lane
    if not lanes:
        return 0
    block = station.blocks[station.chosen]
    _copy_in(station, lanes, block.first_input, block.first_result, 0)
    _copy_in(station, lanes & ~station.keeping, block.first_kept, len(block.words), station.reads_at)
    invoke(block.code, station)
    for lane in range(width):
        if not lanes >> lane & 1:
            continue
        if station.image[lane] == ANSWERED:
            station.failures[lane] = 0
            continue
        _copy_back(station, 1 << lane, block.first_kept, len(block.words), station.reads_at)
        lanes ^= 1 << lane
        _note_failure(station, lane)
        if station.image[lane] == UNSUITED:
            station.unsuited[lane] |= 1 << station.chosen
        if station.image[lane] == UNSUITED or not _fits(station, block, lane):  # another Block may serve
            station.seated ^= 1 << lane
    _copy_back(station, lanes, block.first_result, block.first_output, 0)
    station.keeping = lanes if station.reads_at != station.writes_at else 0
    station.reads_at, station.writes_at = station.writes_at, station.reads_at
    return lanes


@kernel
def read_out(station: Station, lane: int) -> None:
    """Copy back the `Output` and `Kept` fields of the last call in which a lane succeeded."""
    block = station.blocks[station.chosen]
    _copy_back(station, 1 << lane, block.first_output, block.first_kept, 0)
    _copy_back(station, 1 << lane, block.first_kept, len(block.words), station.reads_at)

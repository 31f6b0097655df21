"""How several rules overlap: the sums of each piece of their Venn diagram.

A rule is a set of conditions on rows. A piece is the rows that meet exactly the same rules. The
sums are the totals of what rows add, such as failures and rows.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from truerate.arrays import Bools, Floats, Ints
from truerate.compiled import kernel
from truerate.counting.batch import Batch, Rows, Rule, are_set, positions
from truerate.data.distinct import Keyed, numbered


@dataclass(frozen=True)
class Pieces:
    """Any union or difference of the rules is a set of pieces, and needs no more counting."""

    member: Bools
    """Shape (rules, pieces): whether the piece lies inside the rule."""
    sums: Floats
    """Shape (sums, pieces)."""

    def total(self, pieces: Bools) -> Floats:
        """Each sum over the chosen pieces."""
        total: Floats = self.sums.compress(pieces, axis=1).sum(axis=1)
        return total

    def __add__(self, other: "Pieces") -> "Pieces":
        """Join two batches' pieces, merging equal ones so that their number stays small."""
        member, sums = np.hstack([self.member, other.member]), np.hstack([self.sums, other.sums])
        if not member.size:
            return self
        packed = enumerate(np.packbits(member, axis=0))
        found = numbered(pl.DataFrame({str(at): byte for at, byte in packed}))
        example = np.empty(found.values.height, np.int64)
        example[found.position] = np.arange(member.shape[1])
        return Pieces(member.take(example, axis=1), Keyed.of(found, sums).sums)


@dataclass(frozen=True)
class Overlaps:
    """Asks for the pieces of `rules`, among the rows in none of `outside`."""

    rules: tuple[Rule, ...]
    outside: tuple[Rule, ...] = ()

    def count(self, batch: Batch) -> Pieces:
        bits = np.array([batch.bits(Rows(rule, self.outside)) for rule in self.rules])
        piece = np.zeros(batch.size, np.uint32)
        pieces = 1
        for selected in bits:
            pieces = _split(piece, pieces, positions(selected))
        anywhere = np.bitwise_or.reduce(bits)
        example, slot = _slots(piece, pieces, positions(anywhere))
        sums = np.zeros((len(batch.sums), len(example)))
        for by_piece, (adding, amounts) in zip(sums, batch.sums, strict=True):
            _add_up(positions(anywhere & adding), piece, slot, amounts, by_piece)
        return Pieces(are_set(bits, example), sums)


@dataclass(frozen=True)
class Totals:
    """Asks for the first `sums` sums over some rows."""

    rows: Rows
    sums: int

    def count(self, batch: Batch) -> Floats:
        selected, totals = batch.bits(self.rows), np.zeros(self.sums)
        for index in range(self.sums):
            adding, amounts = batch.sums[index]
            bits = selected & adding
            totals[index] = (
                np.bitwise_count(bits).sum() if amounts is None else amounts[positions(bits)].sum()
            )
        return totals


@kernel
def _split(piece: Ints, pieces: int, rows: Ints) -> int:
    """Move `rows` out of each piece that they touch, into a new piece; give the new count."""
    offshoot = np.zeros(pieces, np.uint32)
    for row in rows:
        if offshoot[piece[row]] == 0:
            offshoot[piece[row]] = pieces
            pieces += 1
        piece[row] = offshoot[piece[row]]
    return pieces


@kernel
def _slots(piece: Ints, pieces: int, rows: Ints) -> tuple[Ints, Ints]:
    """One example row of each piece that still has rows, and each piece's place among those."""
    slot, example = np.full(pieces, -1), np.empty(pieces, np.int64)
    used = 0
    for row in rows:
        if slot[piece[row]] < 0:
            slot[piece[row]], example[used] = used, row
            used += 1
    return example[:used], slot


@kernel
def _add_up(rows: Ints, piece: Ints, slot: Ints, amounts: Floats | None, sums: Floats) -> None:
    """Add each row, or its amount, to the sum at its piece's slot."""
    for row in rows:
        sums[slot[piece[row]]] += 1.0 if amounts is None else amounts[row]

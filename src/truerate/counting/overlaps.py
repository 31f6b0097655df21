"""How several rules overlap: the sums of each piece of their Venn diagram."""

from dataclasses import dataclass

import numpy as np

from truerate.arrays import Bools, Floats, Ints
from truerate.compiled import kernel
from truerate.counting.batch import Batch, Rows, Rule, positions


@dataclass(frozen=True)
class Pieces:
    """Any union or difference of the rules is a set of pieces, and needs no more counting."""

    member: Bools
    """Shape (rules, pieces)."""
    sums: Floats
    """Shape (sums, pieces)."""

    def total(self, pieces: Bools) -> Floats:
        total: Floats = self.sums.compress(pieces, axis=1).sum(axis=1)
        return total

    def __add__(self, other: "Pieces") -> "Pieces":
        return Pieces(np.hstack([self.member, other.member]), np.hstack([self.sums, other.sums]))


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
        covered = positions(np.bitwise_or.reduce(bits))
        example, sums = _gather(piece, pieces, covered, batch.sums)
        member = bits.view(np.uint8)[:, example >> 3] >> (example & 7).astype(np.uint8) & 1
        return Pieces(member.view(bool), sums)


@dataclass(frozen=True)
class Totals:
    """Asks for the first `sums` sums over some rows."""

    rows: Rows
    sums: int

    def count(self, batch: Batch) -> Floats:
        selected, totals = batch.bits(self.rows), np.zeros(self.sums)
        for index in range(self.sums):
            adding, plain = batch.nonzero(index)
            bits = selected & adding
            totals[index] = (
                np.bitwise_count(bits).sum() if plain else batch.sums[index, positions(bits)].sum()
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
def _gather(piece: Ints, pieces: int, rows: Ints, values: Floats) -> tuple[Ints, Floats]:
    """One example row of each piece that still has rows, and its sums."""
    slot, example = np.full(pieces, -1), np.empty(pieces, np.int64)
    used = 0
    for row in rows:
        if slot[piece[row]] < 0:
            slot[piece[row]], example[used] = used, row
            used += 1
    sums = np.zeros((len(values), used))
    for which in range(len(values)):
        for row in rows:
            sums[which, slot[piece[row]]] += values[which, row]
    return example[:used], sums

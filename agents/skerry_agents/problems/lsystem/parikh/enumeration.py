"""Best-first enumeration: goes through Parikh matrices by the million, and keeps those of fitting lengths."""

from skerry_agents.problems.lsystem.genome import LETTERS, Counts
from skerry_agents.problems.lsystem.parikh.candidates import ENOUGH, Candidates, offer
from skerry_agents.problems.lsystem.parikh.common_extensions import Extensions
from skerry_agents.problems.lsystem.parikh.cursor import Cursor, next_run
from skerry_agents.problems.lsystem.parikh.length_test import Tiler, count_of, passes
from skerry_agents.problems.lsystem.parikh.priors import Ranking
from skerry_shared.jit.decorators import lean_kernel, subroutine

RUNS = 1 << 12
UNRANKING_WORK, MATRIX_WORK, TRIAL_WORK = 10, 4, 3
BYTE_SUM = 0x01010101  # times a row, it has the sum of the first four counts in the fourth byte


@lean_kernel
def enumerate_matrices(
    ranking: Ranking,
    emitting: int,
    cursor: Cursor,
    tiler: Tiler,
    extensions: Extensions,
    candidates: Candidates,
) -> None:
    """Offer the matrices that pass the test of lengths, from the cursor on, until its work is done."""
    rows, last, end = candidates.rows, ranking.letters - 1 - ranking.mirrored, 0
    for letter in range(LETTERS):
        rows[letter] = letter == 0
    while cursor.work < cursor.work_limit and candidates.count < ENOUGH:
        if cursor.rank >= end:
            end = next_run(cursor, ranking.size, RUNS)
        if cursor.rank >= ranking.size:
            return
        first, alike = _unrank(ranking, cursor.rank, rows)
        count, tiler.trials = min(alike, end - cursor.rank), 0
        cursor.work += UNRANKING_WORK
        if not _is_canonical(ranking, emitting, rows, 0, last):
            cursor.rank += count
            continue
        for place in range(first, first + count):
            rows[last] = ranking.rows[place]
            if ranking.mirrored:
                rows[last + 1] = _swapped(rows[last], last)
            if _is_canonical(ranking, emitting, rows, last, last + 1):
                candidates.examined += 1
                cursor.work += MATRIX_WORK
                matrix = (rows[0], rows[1], rows[2], rows[3], rows[4])
                if passes(matrix, emitting, ranking.ruleless, tiler, extensions):
                    offer(candidates, matrix, ranking.letters, emitting, cursor.rank)
            cursor.rank += 1
            if candidates.count == ENOUGH:
                break
        cursor.work += TRIAL_WORK * tiler.trials + count // 2


@subroutine
def _unrank(ranking: Ranking, rank: int, rows: Counts) -> tuple[int, int]:
    """Set the free rows but the last. Return that one's place, and how many ranks differ in it alone."""
    ways, total, letter = ranking.ways, 0, int(ranking.ruleless)
    while rank >= ways[-1, total]:
        rank -= ways[-1, total]
        total += 1
    for later in range(len(ways) - 2, 0, -1):
        grade = 0
        while rank >= ways[1, grade] * ways[later, total - grade]:
            rank -= ways[1, grade] * ways[later, total - grade]
            grade += 1
        total -= grade
        rows[letter] = ranking.rows[ranking.starts[grade] + rank // ways[later, total]]
        rank %= ways[later, total]
        letter += 1
    return ranking.starts[total] + rank, ways[1, total] - rank


@subroutine
def _is_canonical(ranking: Ranking, emitting: int, rows: Counts, first: int, end: int) -> bool:
    """Letters that could swap names must stand in order. Whether each of these follows the one before."""
    for letter in range(max(first, 1 + ranking.ruleless), min(end, ranking.letters - 2 * ranking.mirrored)):
        if letter != emitting and _signature(rows, letter - 1) < _signature(rows, letter):
            return False
    return True


@subroutine
def _signature(rows: Counts, letter: int) -> int:
    """What renaming leaves alone: the length of the letter's rule, and how often it holds the letter."""
    length = count_of(rows[letter] % (1 << 32) * BYTE_SUM, 3) + count_of(rows[letter], 4)
    return 256 * length + count_of(rows[letter], letter)


@subroutine
def _swapped(row: int, letter: int) -> int:
    """The row with the counts of this letter and the next swapped."""
    return row + (255 * (count_of(row, letter) - count_of(row, letter + 1)) << 8 * letter)

import itertools

from cuda_journal.puzzles.budgets import ONE_READ_EACH, READS_PER_THREAD, TREE
from cuda_journal.puzzles.puzzle import Chapter
from cuda_journal.puzzles.trial import HUGE, Draw, Trial, blocks_for

CHAPTER = Chapter("Reductions")

BLOCK = 32
LENGTHS = [40, 32, 64, 13, 1, range(97, 128)]
ROWS_AND_COLUMNS = [(2, 40), (3, 32), (2, 64), (5, 7), (1, 1), (range(2, 5), range(97, 128))]
SHARE_OF_A_ROW = READS_PER_THREAD.scaled(
    "the row's length divided by 32, rounded up", lambda trial: blocks_for(trial.sizes[0], BLOCK)
)


@CHAPTER.puzzle("reduction", LENGTHS, ONE_READ_EACH, *TREE)
def _reduction(draw: Draw, n: int) -> Trial:
    a = draw.floats(n)
    stretches = list(itertools.batched(a, BLOCK))
    mistakes = {
        "Only every other value is counted. The tree stops one round early.": [
            sum(s[::2]) for s in stretches
        ],
        "Only the first half of each block is counted. The tree skips a round.": [
            sum(s[:16]) for s in stretches
        ],
    }
    return Trial(len(stretches), BLOCK, {"a": a}, {"out": draw.output([sum(s) for s in stretches], mistakes)})


@CHAPTER.puzzle("bug_barrier", [*LENGTHS, BLOCK * BLOCK], ONE_READ_EACH, *TREE)
def _bug_barrier(draw: Draw, n: int) -> Trial:
    a = draw.floats(n, low=1, high=99)
    # A minimum forgives every lost value but one, so each block has its own in another lane.
    for i in (*range(0, n, BLOCK + 1), n - 1):
        a[i] = draw.floats(1, low=0.1, high=0.9)[0]
    if n == 13:
        a = [value * HUGE for value in a]
    stretches = list(itertools.batched(a, BLOCK))
    return Trial(len(stretches), BLOCK, {"a": a}, {"out": draw.output([min(s) for s in stretches])})


@CHAPTER.puzzle("bug_leftovers", LENGTHS, ONE_READ_EACH, *TREE)
def _bug_leftovers(draw: Draw, n: int) -> Trial:
    error = draw.floats(n)
    totals = [sum(e * e for e in stretch) for stretch in itertools.batched(error, BLOCK)]
    return Trial(len(totals), BLOCK, {"error": error}, {"out": draw.output(totals)})


@CHAPTER.puzzle("axis_sum", ROWS_AND_COLUMNS, SHARE_OF_A_ROW, *TREE)
def _axis_sum(draw: Draw, rows: int, cols: int) -> Trial:
    table = draw.floats(rows, cols)
    mistakes = {"Only the first 32 cells of each row are counted.": [sum(row[:BLOCK]) for row in table]}
    return Trial(rows, BLOCK, {"table": table}, {"out": draw.output([sum(row) for row in table], mistakes)})


@CHAPTER.puzzle("scan", [11, 32, 1, 2, 17, range(18, 32)], ONE_READ_EACH, *TREE)
def _scan(draw: Draw, n: int) -> Trial:
    a = draw.floats(n)
    totals = list(itertools.accumulate(a))
    mistakes = {
        "That is an exclusive scan: each total stops just before its own cell.": [0, *totals[:-1]],
        "Each total reaches back only 16 cells. The loop stops one round early.": [
            sum(a[max(0, i - 15) : i + 1]) for i in range(n)
        ],
    }
    return Trial(1, BLOCK, {"a": a}, {"out": draw.output(totals, mistakes)})

"""What an answer may spend, counted from the accesses that the checker recorded.

A thread pays for a cell once. It could have kept the value in a register, and a compiler often does.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from cuda_journal.checker import Access
from cuda_journal.puzzles.trial import Trial

TRANSACTION_BYTES, BANKS, BANK_BYTES = 32, 32, 4

type Accesses = Sequence[Access]


class Usage(NamedTuple):
    amount: int
    culprit: str = ""  # who spent it, or where


@dataclass(frozen=True)
class Budget:
    what: str
    measure: Callable[[Accesses], Usage]
    advice: str
    rule: str = "0"  # the limit, as the statement gives it
    limit: Callable[[Trial], int] = lambda trial: 0

    def at_most(self, limit: int) -> "Budget":
        return replace(self, rule=str(limit), limit=lambda trial: limit)

    def scaled(self, rule: str, limit: Callable[[Trial], int]) -> "Budget":
        return replace(self, rule=rule, limit=limit)

    def __str__(self) -> str:
        return f"{self.what}: " + ("none" if self.rule == "0" else f"at most {self.rule}")


def _first_touches(accesses: Iterable[Access]) -> list[Access]:
    first: dict[tuple[int, int, int], Access] = {}
    for access in accesses:
        # By the word, since `memcpy` moves a cell one byte at a time.
        first.setdefault((access.block, access.thread, access.address // BANK_BYTES), access)
    return list(first.values())


def _busiest_thread(accesses: Iterable[Access]) -> Usage:
    for (block, thread), amount in Counter((a.block, a.thread) for a in accesses).most_common(1):
        return Usage(amount, f"The busiest is thread {thread} of block {block}.")
    return Usage(0)


def _busiest_block(accesses: Iterable[Access]) -> Usage:
    for block, amount in Counter(access.block for access in accesses).most_common(1):
        return Usage(amount, f"The busiest is block {block}.")
    return Usage(0)


def _global_reads(accesses: Accesses) -> list[Access]:
    return [a for a in _first_touches(a for a in accesses if a.space == "global") if a.operation == "read"]


def _global_writes(accesses: Accesses) -> list[Access]:
    return _first_touches(a for a in accesses if a.space == "global" and a.operation != "read")


def _longest_relay(accesses: Accesses) -> Usage:
    depth: Counter[tuple[int, int]] = Counter()
    written: dict[tuple[int | None, int], tuple[tuple[int, int], int]] = {}
    for access in accesses:
        if access.space not in ("global", "shared"):
            continue
        thread = access.block, access.thread
        cell = access.block if access.space == "shared" else None, access.address
        if access.operation != "write" and cell in written:
            writer, behind = written[cell]
            depth[thread] = max(depth[thread], behind + (writer != thread))
        if access.operation != "read":
            written[cell] = thread, depth[thread]
    for (block, last), amount in depth.most_common(1):
        return Usage(amount, f"It ends at thread {last} of block {block}.")
    return Usage(0)


def _by_request(accesses: Accesses, space: str, cost: Callable[[list[Access]], int]) -> Usage:
    requests = defaultdict(list)
    for access in accesses:
        if access.space == space:
            requests[access.request].append(access)
    places: Counter[tuple[int, str, str]] = Counter()
    for lanes in requests.values():
        places[lanes[0].line, lanes[0].operation, lanes[0].array] += cost(lanes)
    for (line, operation, array), amount in places.most_common(1):
        return Usage(places.total(), f"The {operation} of `{array}` on line {line} makes {amount} of them.")
    return Usage(0)


def _pieces(lanes: list[Access], size: int) -> set[int]:
    return {n for a in lanes for n in range(a.address // size, (a.address + a.size - 1) // size + 1)}


def _transactions(lanes: list[Access]) -> int:
    return len(_pieces(lanes, TRANSACTION_BYTES))


def _conflicts(lanes: list[Access]) -> int:
    words = _pieces(lanes, BANK_BYTES)
    unavoidable = -(-len(words) // BANKS)  # 32 eight-byte cells take two turns at best
    return max(Counter(word % BANKS for word in words).values()) - unavoidable


WRITES_PER_THREAD = Budget(
    "Output cells written by one thread",
    lambda accesses: _busiest_thread(_global_writes(accesses)),
    "One thread is doing the work of several. Give each thread its own share of the output.",
)
READS_PER_THREAD = Budget(
    "Global cells read by one thread",
    lambda accesses: _busiest_thread(_global_reads(accesses)),
    "Let each thread fetch only its own share, and get the rest from the other threads.",
)
LOADS_PER_THREAD = Budget(  # unlike the other budgets on reads, it forgives no repeat
    "Global loads by one thread, counting repeats",
    lambda accesses: _busiest_thread(a for a in accesses if a.space == "global" and a.operation == "read"),
    "The cell above becomes the middle one, and then the one below. Load it once, and keep it in a variable.",
)
READS_PER_BLOCK = Budget(
    "Global reads by all the threads of one block",
    lambda accesses: _busiest_block(_global_reads(accesses)),
    "Several threads fetch the same cell. Let one of them copy it to shared memory for the others.",
)
SHARED_PER_THREAD = Budget(
    "Shared cells used by one thread",
    lambda accesses: _busiest_thread(_first_touches(a for a in accesses if a.space == "shared")),
    "One thread walks through the tile alone. Work in rounds, with many threads taking a step in each.",
)
NO_SHARED_MEMORY = replace(SHARED_PER_THREAD, advice="Pass values from lane to lane with shuffles instead.")
RELAY = Budget(
    "Hand-overs in the longest chain of threads that each read what the last one wrote",
    _longest_relay,
    "The threads take turns, one after another. Let each round cover twice the distance of the last.",
)
NO_ATOMICS = Budget(
    "Atomic operations",
    lambda accesses: Usage(sum(access.operation == "atomic" for access in accesses)),
    "Atomics on one cell take turns. Combine the values in pairs instead.",
)
ATOMICS_PER_BLOCK = Budget(
    "Global atomics by one block",
    lambda accesses: _busiest_block(a for a in accesses if a.space == "global" and a.operation == "atomic"),
    "Combine the block's results in shared memory first, and send only the totals.",
)
TRANSACTIONS = Budget(
    "Memory transactions",
    lambda accesses: _by_request(accesses, "global", _transactions),
    "Neighbouring lanes should touch neighbouring cells: "
    "{{put `threadIdx.x` in the last index|`threadIdx.x` should choose the column, not the row}}.",
)
NO_BANK_CONFLICTS = Budget(
    "Bank conflicts",
    lambda accesses: _by_request(accesses, "shared", _conflicts),
    "Lanes of one warp ask for different cells of the same bank. Change where the tile keeps them.",
)

ONE_CELL_EACH = WRITES_PER_THREAD.at_most(1)
ONE_READ_EACH = READS_PER_THREAD.at_most(1)
# Half of what a serial answer needs, which leaves room for every shape of tree.
TREE = SHARED_PER_THREAD.at_most(16), RELAY.at_most(16), NO_ATOMICS

"""A model of what a job sends at any number of ranks of one thread, fitted to records. See docs/scaling.md."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import linear_regression

# As in cluster/src/relay.rs and cluster/src/worker/. A test holds them to what the program sends.
RADIX = 8
DIRECT_WORDS = 128
STAGE_TRAILER_WORDS = 12
BATCH_TRAILER_WORDS = 2
WORD = 8
# Two ranks do without the relay.
LEAST_RANKS = 3


def batch_words(ranks: int) -> int:
    return min(4096, max(512, (1 << 17) // ranks))


def strides(ranks: int) -> list[int]:
    return [RADIX**stage for stage in range(ranks.bit_length()) if RADIX**stage < ranks]


def relay_messages(ranks: int) -> int:
    """Of one rank in one superstep."""
    return sum(min(RADIX, math.ceil(ranks / stride)) - 1 for stride in strides(ranks))


def mean_hops(ranks: int) -> float:
    """A packet makes one for each digit of its distance that is not 0."""
    return sum(distance // stride % RADIX > 0 for stride in strides(ranks) for distance in range(ranks)) / (ranks - 1)


@dataclass(frozen=True)
class Traffic:
    """Of all ranks together."""

    ranks: int
    supersteps: float
    messages: float
    sent_bytes: float
    # What ranks sent to all others alike, counted once.
    broadcast_bytes: float


@dataclass(frozen=True)
class Phase:
    # There are steps + steps_alone / ranks supersteps.
    steps: float
    steps_alone: float
    # The words of all records, of which some stay on their rank, and how many supersteps share them.
    words: float = 0.0
    busy_steps: float = 1.0
    # A record is for so many states at random, as for a state's predecessors, and goes once to each rank that has any.
    readers: float = 1.0
    # What all ranks learn of all: so many words from each, and so many in all.
    words_from_each: float = 0.0
    words_in_common: float = 0.0

    def grown(self, factor: float) -> "Phase":
        return replace(self, words=self.words * factor)

    def traffic(self, ranks: int, hops: float) -> Traffic:
        """What one rank has for another in a busy superstep is taken to be exponentially distributed."""
        supersteps, pairs = max(0.0, self.steps + self.steps_alone / ranks), ranks * (ranks - 1)
        chance_for_each = 1 - (1 - 1 / ranks) ** self.readers
        mean = max(1e-9, self.words / self.busy_steps / ranks * chance_for_each)
        # What is left after any number of full batches goes directly if it is long enough, and otherwise is relayed.
        is_long, batches = math.exp(-DIRECT_WORDS / mean), -1 / math.expm1(-batch_words(ranks) / mean)
        direct = is_long * batches
        relayed = (-mean * math.expm1(-DIRECT_WORDS / mean) - DIRECT_WORDS * is_long) * batches
        headers = mean / (mean + 1)
        words = pairs * self.busy_steps * (mean - relayed + BATCH_TRAILER_WORDS * direct + hops * (relayed + headers))
        stage_messages = ranks * supersteps * relay_messages(ranks)
        broadcast = max(0.0, ranks * self.words_from_each + self.words_in_common)
        words += stage_messages * STAGE_TRAILER_WORDS + (ranks - 1) * broadcast
        messages = stage_messages + pairs * self.busy_steps * direct
        return Traffic(ranks, supersteps, messages, words * WORD, broadcast * WORD)

    @staticmethod
    def fit(points: Sequence[Traffic]) -> "Phase":
        """Least squares of the logarithms of messages and bytes. The points have at least two numbers of ranks."""
        slope, steps = linear_regression([1 / point.ranks for point in points], [point.supersteps for point in points])
        if not all(point.messages for point in points):
            return Phase(steps, slope)
        hops, most_steps = [mean_hops(point.ranks) for point in points], max(point.supersteps for point in points)

        sizes, broadcast = [it.ranks for it in points], [it.broadcast_bytes / WORD for it in points]
        gathered = linear_regression(sizes, broadcast)
        # Each gather grows with the ranks, so a fall is chance in their number.
        if gathered.slope < 0:
            gathered = linear_regression(sizes, broadcast, proportional=True)
        words = points[0].sent_bytes / WORD

        def phase(knobs: list[float]) -> Phase:
            """A change of 1 in any knob is large, and every setting is a valid model."""
            volume, busy, spread = knobs
            readers = 1 + spread**2
            busy_steps = most_steps ** (math.sin(busy) ** 2)
            return Phase(steps, slope, words * volume**2 / readers, busy_steps, readers, *gathered)

        def error(knobs: list[float]) -> float:
            pairs = [(phase(knobs).traffic(it.ranks, hop), it) for it, hop in zip(points, hops, strict=True)]
            ratios = [((one.messages + 1) / it.messages, (one.sent_bytes + 1) / it.sent_bytes) for one, it in pairs]
            return sum(math.log(ratio) ** 2 for pair in ratios for ratio in pair)

        starts = [[1.0, busy, spread] for busy in (0.3, 0.8, 1.3) for spread in (0.0, 1.5)]
        return phase(min((descend(error, start) for start in starts), key=error))


def descend(error: Callable[[list[float]], float], point: list[float]) -> list[float]:
    """Hooke and Jeeves's pattern search: steps along each axis, and repeats a move that helped, to follow a valley."""

    def around(centre: list[float], step: float) -> list[float]:
        for axis in range(len(centre)):
            centre = min(
                ([*centre[:axis], centre[axis] + by, *centre[axis + 1 :]] for by in (0, step, -step)), key=error
            )
        return centre

    for step in (0.5**power for power in range(12)):
        ahead = point
        for _ in range(30):
            found = around(ahead, step)
            if error(found) < error(point) - 1e-12:
                point, ahead = found, [2 * new - old for new, old in zip(found, point, strict=True)]
            elif ahead is point:
                break
            else:
                ahead = point
    return point


def total(phases: Sequence[Phase], ranks: int) -> Traffic:
    hops = mean_hops(ranks)
    parts = [phase.traffic(ranks, hops) for phase in phases]
    return Traffic(
        ranks,
        supersteps=sum(part.supersteps for part in parts),
        messages=sum(part.messages for part in parts),
        sent_bytes=sum(part.sent_bytes for part in parts),
        broadcast_bytes=sum(part.broadcast_bytes for part in parts),
    )


def imbalance(states: float, ranks: int) -> float:
    """The largest share over the mean, when so many states are dealt at random."""
    return min(ranks, 1 + math.sqrt(2 * math.log(ranks) * (ranks - 1) / max(states, 1)))

"""Random draws for WIDTH replicates at once, each from its own SFC64 stream.

The generator is NumPy's SFC64, run in lanes. A stream's state is four words: a, b, c and a counter.
"""

import math

from .elementary import exp, log, log_of_normal, sin_pi
from .jit import inline, routine
from .lanes import Bits, Lanes, Pointer, any_lane, from_bits, spread, sqrt, to_bits, where

State = tuple[Bits, Bits, Bits, Bits]


@inline
def _next(state: State) -> tuple[Bits, State]:
    a, b, c, counter = state
    word = a + b + counter
    return word, (b ^ (b >> 11), c + (c << 3), ((c << 24) | (c >> 40)) + word, counter + 1)


@inline
def _load(stream: Pointer) -> State:
    return to_bits(stream[0]), to_bits(stream[1]), to_bits(stream[2]), to_bits(stream[3])


@inline
def _store(stream: Pointer, state: State) -> None:
    for word in range(4):
        stream[word] = from_bits(state[word])


@inline
def _mixed(x: Bits) -> Bits:
    """SplitMix64's finaliser."""
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB
    return x ^ (x >> 31)


@inline
def seed(stream: Pointer, key: tuple[int, int, int], replicate: Bits) -> None:
    """Start each lane's stream from the cell's `key` and its replicate's number."""
    spaced = replicate * 0x9E3779B97F4A7C15
    one = (replicate & 0) + 1
    state = _mixed(spaced + key[0]), _mixed(spaced + key[1]), _mixed(spaced + key[2]), one
    for _ in range(12):
        state = _next(state)[1]
    _store(stream, state)


@inline
def _uniform(state: State) -> tuple[Lanes, State]:
    """The middle of one of 2⁵² equal parts of (0, 1), so never 0 or 1."""
    word, state = _next(state)
    return from_bits((word >> 12) | to_bits(1.0)) - (1 - 2.0**-53), state


@inline
def _normal_pair(state: State) -> tuple[Lanes, Lanes, State]:
    """Box and Muller's pair."""
    u, state = _uniform(state)
    turn, state = _uniform(state)
    radius = sqrt(-2.0 * log_of_normal(u))
    return radius * sin_pi(2.0 * turn), radius * sin_pi(2.0 * turn + 0.5), state


@routine
def fill_uniform(stream: Pointer, column: Pointer, n: int) -> None:
    state = _load(stream)
    for i in range(n):
        column[i], state = _uniform(state)
    _store(stream, state)


@routine
def fill_exponential(stream: Pointer, column: Pointer, n: int) -> None:
    state = _load(stream)
    for i in range(n):
        u, state = _uniform(state)
        column[i] = -log_of_normal(u)
    _store(stream, state)


@routine
def fill_normal(stream: Pointer, column: Pointer, n: int) -> None:
    state = _load(stream)
    for i in range(0, n, 2):
        column[min(i + 1, n - 1)], column[i], state = _normal_pair(state)
    _store(stream, state)


@routine
def fill_standard_gamma(stream: Pointer, column: Pointer, n: int, shape: Lanes) -> None:
    """Marsaglia and Tsang's rejection method; a shape below 1 is raised by 1 and brought back."""
    small = shape < 1.0
    d = where(small, shape + 1.0, shape) - 1 / 3
    c = 1.0 / sqrt(9.0 * d)
    state = _load(stream)
    for i in range(n):
        value, waiting = spread(math.nan), (d > 0.0) & (d < math.inf)
        while any_lane(waiting):
            z, _, after = _normal_pair(state)
            u, after = _uniform(after)
            v = (1.0 + c * z) * (1.0 + c * z) * (1.0 + c * z)
            value = where(waiting, d * v, value)
            # A lane that is done keeps its state, so that its stream does not depend on the others.
            state = (
                to_bits(where(waiting, from_bits(after[0]), from_bits(state[0]))),
                to_bits(where(waiting, from_bits(after[1]), from_bits(state[1]))),
                to_bits(where(waiting, from_bits(after[2]), from_bits(state[2]))),
                to_bits(where(waiting, from_bits(after[3]), from_bits(state[3]))),
            )
            waiting &= ~(log_of_normal(u) < 0.5 * z * z + d * (1.0 - v + log(v)))
        if any_lane(small):
            u, state = _uniform(state)
            value *= exp(log_of_normal(u) / shape)
        column[i] = value
    _store(stream, state)

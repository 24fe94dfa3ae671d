"""Random draws for WIDTH replicates at once, each from its own SFC64 stream.

The generator is NumPy's SFC64, run in lanes. A stream's state is four words: a, b, c and a counter.
"""

import math

from ..runtime.jit import inline, routine
from .elementary import exp, log_of_normal, on_half_circle
from .lanes import WIDTH, Bits, Lanes, Pointer, any_lane, at_least, from_bits, sqrt, to_bits, where
from .pointers import advanced, doubles_in, scratch, words_in

State = tuple[Bits, Bits, Bits, Bits]

_BATCH = 64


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
def _fork(stream: Pointer, new: Pointer) -> None:
    """Start a stream of its own from this one's next word."""
    word, state = _next(_load(stream))
    _store(stream, state)
    seed(new, (1, 2, 3), word)


@inline
def _uniform(state: State) -> tuple[Lanes, State]:
    """The middle of one of 2⁵² equal parts of (0, 1), so never 0 or 1."""
    word, state = _next(state)
    return from_bits((word >> 12) | to_bits(1.0)) - (1 - 2.0**-53), state


@routine
def fill_uniform(stream: Pointer, column: Pointer, n: int) -> None:
    state = _load(stream)
    for i in range(n):
        column[i], state = _uniform(state)
    _store(stream, state)


@routine
def fill_exponential(stream: Pointer, column: Pointer, n: int) -> None:
    for first in range(0, n, _BATCH):
        fill_uniform(stream, advanced(column, first), min(_BATCH, n - first))
        for i in range(first, min(first + _BATCH, n)):
            column[i] = -log_of_normal(column[i])


@routine
def fill_normal(stream: Pointer, column: Pointer, n: int) -> None:
    """Box and Muller's pairs. A word's high bits give an angle, and its lowest picks the half circle."""
    state, radii, words = _load(stream), scratch(_BATCH), scratch(_BATCH)
    for first in range(0, n, _BATCH):
        pairs = (min(_BATCH, n - first) + 1) // 2
        for t in range(pairs):
            radii[t], state = _uniform(state)
            word, state = _next(state)
            words[t] = from_bits(word)
        for t in range(pairs):
            radii[t] = -2.0 * log_of_normal(radii[t])
        for t in range(pairs):
            word, i = to_bits(words[t]), first + 2 * t
            radius = from_bits(to_bits(sqrt(radii[t])) | (word << 63))
            sine, cosine = on_half_circle(from_bits((word >> 12) | to_bits(1.0)) - 1.5)
            column[min(i + 1, n - 1)], column[i] = radius * sine, radius * cosine
    _store(stream, state)


@routine
def fill_standard_gamma(stream: Pointer, column: Pointer, n: int, shape: Lanes) -> None:
    """Marsaglia and Tsang's rejection method; a shape below 1 is raised by 1 and brought back."""
    small = shape < 1.0
    d = where(small, where(shape > 0.0, shape + 1.0, math.nan), shape) - 1 / 3
    # Every lane draws until the last is full, so candidates come from streams that nothing else uses.
    normals, uniforms, z, u = scratch(4), scratch(4), scratch(_BATCH), scratch(_BATCH)
    _fork(stream, normals)
    _fork(stream, uniforms)
    filled, fewest = words_in(scratch(1)), 0
    for index in range(WIDTH):
        filled[index] = 0
    while fewest < n:
        size = min(2 * ((n - fewest) // 2 + 2), _BATCH)
        fill_normal(normals, z, size)
        fill_uniform(uniforms, u, size)
        for t in range(size):
            u[t] = log_of_normal(u[t]) - 0.5 * z[t] * z[t]
        for t in range(size):
            root = 1.0 + z[t] * (1.0 / sqrt(9.0 * d))
            v = at_least(root * root * root, 1e-300)
            z[t] = where(u[t] >= d * (1.0 - v + log_of_normal(v)), -1.0, d * v)
        fewest = n
        for index in range(WIDTH):
            count = filled[index]
            for t in range(size):
                if count < n:
                    doubles_in(column)[count * WIDTH + index] = candidate = doubles_in(z)[t * WIDTH + index]
                    count += candidate != -1.0
            filled[index], fewest = count, min(fewest, count)
    if any_lane(small):
        state = _load(stream)
        for i in range(n):
            boost, state = _uniform(state)
            column[i] *= exp(log_of_normal(boost) / shape)
        _store(stream, state)

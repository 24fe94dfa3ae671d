"""Newton's method and a few scalar functions, in Numba."""

import math

import numba
import numpy as np

# All of fastmath but the promise that nothing is NaN or infinite.
jit = numba.njit(fastmath={"reassoc", "contract", "arcp", "nsz", "afn"}, error_model="numpy")

CONVERGED = 1e-6  # the squared length of the last step in standard errors, as in misspec


@jit
def workspace(k):
    """Rows below k hold the lower triangle of the information, and row k the score."""
    return np.zeros((k + 3, k))


@jit
def newton_step(work, shortest, longest):
    """Put the step in the last row, its last entry cut to the given range. Gives twice the promised rise."""
    k, gain = work.shape[1], 0.0
    for j in range(k):
        reciprocal = 1 / max(abs(work[j, j]), 1e-200)
        step = work[k, j] * reciprocal
        work[k + 2, j] = step = min(max(step, shortest), longest) if j == k - 1 else step
        gain += step * work[k, j]
        for i in range(k - 1, j, -1):
            multiple = work[i, j] * reciprocal
            for m in range(j + 1, i + 1):
                work[i, m] -= multiple * work[m, j]
            work[k, i] -= multiple * work[k, j]
            work[i, j] = multiple
    for j in range(k - 2, -1, -1):
        for i in range(j + 1, k):
            work[k + 2, j] -= work[i, j] * work[k + 2, i]
    return gain


def maximiser(expand):
    """Damped Newton for `expand(data, point, work)`, which fills `work` and gives the log-likelihood."""

    @jit
    def climb(data, point, work, low, high, stride, to_beat):
        """Move `point` to a maximum with its last entry in [low, high], unless `to_beat` is out of reach."""
        k, best, gain, share = point.size, -math.inf, 1.0, 1.0
        trial = work[k + 1]
        for j in range(k):
            trial[j], work[k + 2, j] = point[j], 0.0
        for _ in range(200):
            value = expand(data, trial, work)
            if value >= best - 1e-9:
                best, share, last = value, 1.0, trial[k - 1]
                for j in range(k):
                    point[j] = trial[j]
                gain = newton_step(work, max(low - last, -stride), min(high - last, stride))
            else:
                share *= 0.3
            for j in range(k):
                trial[j] = point[j] + share * work[k + 2, j]
            trial[k - 1] = min(max(trial[k - 1], low), high)
            if gain < CONVERGED:
                for j in range(k):
                    point[j] = trial[j]
                return best + gain / 2
            if share < 1e-12 or best + 2 * gain < to_beat:
                break
        return best

    return climb


@jit
def sum_of_logs(values):
    """As logs of products, which is safe for values between 1e-9 and 1e9."""
    total = 0.0
    for first in range(0, values.size, 32):
        block, product = values[first : first + 32], 1.0
        for i in range(block.size):
            product *= block[i]
        total += math.log(product)
    return total


@jit
def polygammas(x):
    """Digamma and trigamma."""
    first = second = 0.0
    while x < 10:
        first, second, x = first - 1 / x, second + 1 / (x * x), x + 1
    r = 1 / (x * x)
    first += math.log(x) - 0.5 / x - r * (1 / 12 - r * (1 / 120 - r * (1 / 252 - r / 240)))
    return first, second + r / 2 + (1 + r * (1 / 6 - r * (1 / 30 - r * (1 / 42 - r / 30)))) / x

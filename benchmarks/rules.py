"""How fast rules are applied, solved for and integrated. Run: python benchmarks/rules.py"""

import itertools
import math
import time

import numpy as np
from scipy import integrate
from threadpoolctl import threadpool_limits

from misspec import estimators
from misspec.estimators.rules.catalogue import describe_rules

ARGUMENTS = {"m": 2, "c": 0.5, "eps": 0.1, "sigma": 3, "r": 0.8}
NOT_IN_Z = ("submodel", "aic_select", "bic_select", "smoothed_aic", "nonparametric")
BY_HAND = {
    "eb": (lambda z: z**3 / (1 + z**2), []),
    "pretest(m=1)": (lambda z: z if abs(z) > 1 else 0.0, [-1, 1]),
    "arctan(m=0.502)": (lambda z: z - 0.502 * 2 / math.pi * math.atan(z), []),
}


def seconds(function, *arguments, repeats=1, **keywords):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function(*arguments, **keywords)
        times.append(time.process_time() - start)
    return min(times)


def quad_curve(estimate, jumps, grid):
    """The strongest plain use of quad: scalar arithmetic, a finite range, and the jumps given."""

    def loss(z, a):
        return (estimate(z) - a) ** 2 * math.exp(-((z - a) ** 2) / 2)

    return [
        integrate.quad(loss, a - 9, a + 9, args=(a,), points=jumps or None)[0] / math.sqrt(2 * math.pi)
        for a in grid.tolist()
    ]


def every_rule():
    for written, _ in describe_rules():
        name, _, listed = written.partition("(")
        if name not in NOT_IN_Z:
            keys = [key for key in ARGUMENTS if f" {key}=" in f" {listed}"]
            yield f"{name}({', '.join(f'{key}={ARGUMENTS[key]}' for key in keys)})"


def main():
    estimators.rule("pretest(m=9)").weight(1.0)  # loads the kernel
    making = sum(seconds(estimators.rule, spec) for spec in estimators.PAPER_RULES)
    print(f"making the paper's seven rules: {1e3 * making:.1f} ms")
    print("\nsolving, imports included")
    for spec in ("adaptive(r=0.9999)", "minimax(m=10)"):
        print(f"  {spec:32} {seconds(estimators.rule, spec):6.2f} s")

    print("\na 1,000-point risk curve, its nodes included")
    grid = np.linspace(0, 5, 1000)
    for spec, (estimate, jumps) in BY_HAND.items():
        ours, theirs = seconds(estimators.risk, spec, grid), seconds(quad_curve, estimate, jumps, grid)
        gap = np.abs(estimators.risk(spec, grid) - quad_curve(estimate, jumps, grid)).max()
        print(f"  {spec:32} {1e3 * ours:6.2f} ms, {theirs / ours:4.0f} times quad; they agree to {gap:.0e}")

    print(f"\n{'ns a replicate':34} weight  combine  on logs")
    narrow, wide, z = np.exp(np.random.default_rng(1).normal(size=(3, 160_000)))
    z = 1 + np.log(z)
    for spec in every_rule():
        made = estimators.rule(spec, n=100)
        on_logs = estimators.Rule(made.name, made.curve, log_scale=True)
        times = itertools.chain(
            [seconds(made.weight, z, repeats=5)],
            (seconds(one.combine, narrow, wide, z, repeats=5) for one in (made, on_logs)),
        )
        print(f"  {made.name:32}", *(f"{1e9 * t / len(z):6.1f}  " for t in times))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

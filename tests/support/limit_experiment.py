"""Cells of the limit experiment itself, in which every finite-n figure equals its limit exactly."""

import hashlib

import numpy as np

from misspec.estimators.rules.catalogue import PAPER_RULES
from misspec.results.results import Results
from misspec.results.storage.chunks import Grid, chunk_size
from misspec.results.storage.manifest import CellPlan, Manifest
from misspec.results.storage.store import Store
from misspec.scenarios.record import CellRecord

TRUTH = 2.0


def make_record(n=100, a=1.0, *, tau0=0.8, b=0.6, seed=1, estimands=("mu",), **changes):
    """J is the identity, so κ = 1. Later estimands are multiples of the first."""
    record = {
        "scenario": "limit",
        "n": n,
        "seed": seed,
        "z": "known",
        "theta": {"rate": 1.0},
        "design": "",
        "options": {},
        "direction": None,
        "truth": None,
        "departure": {"a": a},
        "a": a,
        "delta": [a],
        "gamma": [a / n**0.5],
        "gamma0": [0.0],
        "gamma_names": ["gamma"],
        "boundary": False,
        "kappa": 1.0,
        "information": [[1.0, 0.0], [0.0, 1.0]],
        "intervals": None,
        "bootstrap": 0,
        "estimators": [],
        "extras": [],
        "skipped": None,
        "files": [],
        "estimands": [
            {
                "name": name,
                "true_value": TRUTH,
                "gradient": [k * tau0, -k * b],
                "infinite_mse": {"narrow": None, "wide": None},
                "wide_variance": k**2 * (tau0**2 + b**2),
                "least_false_narrow": TRUTH + k * b * a / n**0.5,
                "least_false_wide": TRUTH,
                "sandwich_variance": (k * tau0) ** 2,
                "nonparametric_variance": None,
            }
            for k, name in enumerate(estimands, 1)
        ],
    } | changes
    return CellRecord.from_json(record | {"cell": hashlib.sha256(repr(record).encode()).hexdigest()[:12]})


def simulate(record, start, stop):
    """As the engine's, a replicate does not depend on how the chunks are cut."""
    u, v = np.random.default_rng(int(record.cell, 16)).normal(size=(stop, 2))[start:].T
    a, root_n, size = record.a, record.n**0.5, stop - start
    tau0, minus_b = np.array([each.gradient for each in record.estimands]).T[:, :, None]
    extras = np.zeros((len(tau0), len(record.extras), size))
    if record.intervals:
        extras[:, 0], extras[:, 1] = tau0 / root_n, np.hypot(tau0, minus_b) / root_n
    return {
        "narrow": TRUTH + (tau0 * u - minus_b * a) / root_n,
        "wide": TRUTH + (tau0 * u + minus_b * v) / root_n,
        "z": a + v,
        "gamma_hat": (a + v) / root_n,
        "status": np.zeros(size, np.int8),
        "status_narrow": np.zeros(size, np.int8),
        "controls": np.tile([u, v, u * u - 1, u * v, v * v - 1], (len(tau0), 1, 1)),
        "extras": extras,
    }


def fill(path, records, replicates=2000, rules=PAPER_RULES, *, alter=None, inputs="", **plan):
    """A complete results folder. `alter` may change each chunk's arrays before they are stored."""
    store = Store.create(path)
    plans = tuple(CellPlan(record.cell, tuple(rules), replicates, **plan) for record in records)
    store.write_manifest(Manifest("limit", 'scenario = "limit"\n', plans, inputs))
    for record in records:
        store.write_record(record)
        for start, stop in [] if record.skipped else Grid(chunk_size(record.n)).cut(0, replicates):
            arrays = simulate(record, start, stop)
            if alter:
                alter(record, arrays)
            store.write_rows(record, start, arrays)
    return Results(store)


def make_grid(ns=(50, 200), departures=(-2.0, -1.5, -0.5, 0.0, 0.5, 1.5, 2.0), **changes):
    return [make_record(n, a, **changes) for n in ns for a in departures]

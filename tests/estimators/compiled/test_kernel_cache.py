"""Kernels that different processes cached, loaded side by side."""

import os
import subprocess
import sys

SCRIPT = """
import sys
import numpy as np
from misspec.estimators import Model, Search, column, mean, normal, parameter
from misspec.scenarios import Experiment, Scenario, Setting

y, gamma = column("y"), parameter("gamma", 0)
for scale in map(int, sys.argv[1:]):
    search = Search(closed_form={gamma: mean(y) / scale})
    model = Model(-((y - scale * gamma) ** 2) / 2, theta=[], gamma=[gamma], wide=search)
    scenario = Scenario(model, scale * gamma + normal(), {"gamma": gamma})
    analysis = Experiment(Setting(scenario, 4), {"gamma": 0}).analysis
    print(analysis.of_data(np.full((1, 1, 4), 30.0)).values[-1].item())
"""


def test_two_models_of_one_shape_keep_their_own_kernels(tmp_path):
    def estimates(*scales):
        command = [sys.executable, "-c", SCRIPT, *map(str, scales)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        return [round(float(line), 9) for line in done.stdout.split()]

    environment = os.environ | {"MISSPEC_CACHE": str(tmp_path)}
    # The first run also compiles the solver; the next two then compile alike, step for step.
    assert [estimates(scale) for scale in (5, 2, 3)] == [[6], [15], [10]]
    cached = set(tmp_path.rglob("*"))
    assert estimates(2, 3, 5) == [15, 10, 6]
    assert set(tmp_path.rglob("*")) == cached

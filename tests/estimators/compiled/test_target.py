"""The CPU that a chunk records."""

import numba
from llvmlite import binding

from misspec.estimators.compiled.runtime.target import target_cpu


def test_each_setting_that_changes_the_machine_code_changes_the_name(monkeypatch):
    def named(name=None, features=None, avx=True):
        for key, value in {"CPU_NAME": name, "CPU_FEATURES": features, "ENABLE_AVX": avx}.items():
            monkeypatch.setattr(numba.config, key, value)
        return target_cpu()

    assert named().split()[1:] == [binding.get_host_cpu_name()]
    assert named("nehalem").split()[1:] == ["nehalem"]
    assert len({named(), named(features=""), named(features="+avx2"), named(avx=False)}) == 4

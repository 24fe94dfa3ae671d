"""The CPU for which Numba compiles, which is the host's unless Numba's settings say otherwise."""

import platform

from . import disk


def target_cpu() -> str:
    """As in "x86_64 znver3". A digest of the instruction sets follows if they are not all the host's."""
    from llvmlite import binding
    from numba import config

    settings = vars(config)
    name = binding.get_host_cpu_name() if settings["CPU_NAME"] is None else settings["CPU_NAME"]
    cpu = f"{platform.machine()} {name or 'generic'}"
    if settings["CPU_FEATURES"] is not None:
        return f"{cpu} with features {disk.digest(settings['CPU_FEATURES'])[:8]}"
    return cpu if settings["ENABLE_AVX"] else f"{cpu} without AVX"

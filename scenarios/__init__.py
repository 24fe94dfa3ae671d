"""The paper's examples, and what it takes to write another."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "catalogue": ["BUILT_IN", "get"],
        "cells.experiment": ["Experiment"],
        "scenario": ["Scenario", "Truth"],
        "cells.setting": ["Setting"],
    },
)

"""The Parquet store, measures with their errors, tables and plots."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "plots.limits": ["plot_hodges", "plot_risk"],
        "summary.any_table": ["measures"],
        "results": ["Results", "load"],
        "tables.formats": ["render"],
    },
)

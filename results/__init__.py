"""The Parquet store, measures with their errors, tables and plots."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "limit_plots": ["plot_hodges", "plot_risk"],
        "any_table": ["measures"],
        "folder": ["Results", "load"],
        "tables": ["render"],
    },
)

"""Studies: their files, their plan, and running them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "study": ["Study"],
        "running": ["run", "dry_run"],
        "survey": ["status"],
        "remaking": ["sample", "verify"],
        "listing": ["catalogue"],
        "inspection": ["check", "theory"],
        "fitting": ["fit"],
        "fitting_plot": ["plot_fit"],
        "reproduction": ["paper"],
        "paper_methods": ["l1_distance", "simulated_kappa"],
    },
)

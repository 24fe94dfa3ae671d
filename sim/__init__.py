"""Studies: their files, their plan, and running them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "studies.study": ["Study"],
        "execution.running": ["run", "dry_run"],
        "folders.survey": ["status"],
        "folders.remaking": ["sample", "verify"],
        "studies.listing": ["catalogue"],
        "studies.inspection": ["check", "theory"],
        "fitting.estimates": ["fit"],
        "fitting.plot": ["plot_fit"],
        "reproduction.numbers": ["paper"],
        "reproduction.methods": ["l1_distance", "simulated_kappa"],
    },
)

"""Models, their fits, compromise rules and the limit theory."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={"errors": ["MisspecError"]},
)

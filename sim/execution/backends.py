"""joblib's backends, checked for the private parts that our subclasses of them rely on."""

from collections.abc import Callable

import joblib

from ...estimators.compiled.runtime.internals import relying_on, require

__all__ = ["LokyBackend", "ThreadingBackend"]


def _require_use(method: Callable[..., object], attribute: str) -> None:
    """For an attribute that exists only during a run. If joblib renamed it, a stop would silently hang."""
    if attribute not in method.__code__.co_names:
        raise AttributeError(f"{method.__qualname__} no longer uses {attribute}")


with relying_on("joblib"):
    from joblib.parallel import LokyBackend, ThreadingBackend

    require(LokyBackend, "configure", "submit")
    _require_use(LokyBackend.abort_everything, "_workers")
    _require_use(joblib.Parallel._retrieve, "_aborting")

"""How a fit ended. The code stored for a status is its place in STATUSES."""

STATUSES = ("ok", "edge", "no_maximum", "failed")
OK, EDGE, NO_MAXIMUM, FAILED = range(len(STATUSES))

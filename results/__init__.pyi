from .plots.limits import plot_hodges as plot_hodges
from .plots.limits import plot_risk as plot_risk
from .plots.limits import plot_risk_curves as plot_risk_curves
from .results import Results as Results
from .results import load as load
from .summary.any_table import measures as measures
from .summary.measure import Measure as Measure
from .tables.formats import render as render

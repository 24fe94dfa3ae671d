"""Models, their fits, compromise rules and the limit theory."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submodules=["functions"],
    submod_attrs={
        "comparison.statsmodels_pair": ["compare"],
        "errors": ["MisspecError"],
        "models.estimand": ["Estimand"],
        "limit.absolute_error": ["l1_radius", "l1_risk"],
        "limit.curves": [
            "crossings",
            "hodges_risk",
            "max_risk",
            "minimax_risk",
            "regret",
            "risk",
            "risk_table",
        ],
        "limit.detection": [
            "aic_probability",
            "bic_probability",
            "critical_value",
            "narrow_coverage",
            "power",
            "significance_level",
        ],
        "limit.problem": ["Limit"],
        "limit.tolerance": ["Tolerance"],
        "models.model": ["Model", "Search"],
        "rules.catalogue": ["PAPER_RULES", "rule"],
        "rules.priors": ["Prior"],
        "rules.regret": ["best_soft_threshold"],
        "rules.rule": ["Rule"],
        "rules.submodels": ["submodel_rule"],
        "models.symbols": [
            "column",
            "covariate",
            "exponential",
            "largest",
            "mean",
            "normal",
            "parameter",
            "smallest",
            "standard_gamma",
            "uniform",
        ],
    },
)

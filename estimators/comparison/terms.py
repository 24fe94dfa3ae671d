"""Departures that enter and leave submodels together, as a factor's columns do."""

import keyword
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..errors import MisspecError
from ..numerics.typing import Array
from ..rules.catalogue import RuleLike
from ..rules.combination import Combination
from ..rules.submodels import SubmodelRule, freed, is_submodel_rule
from ..specs.calls import parse_call


@dataclass(frozen=True)
class Terms:
    """`factors` lists the departures of each term that has several. Any other is a term by itself."""

    departures: Sequence[str]
    factors: Mapping[str, Sequence[str]]

    @cached_property
    def bits(self) -> dict[str, int]:
        """For each term, the number of the submodel that frees it alone."""
        owners = {column: name for name, columns in self.factors.items() for column in columns}
        terms = [owners.get(name, name) for name in self.departures]
        return {term: sum(1 << j for j, each in enumerate(terms) if each == term) for term in terms}

    @cached_property
    def submodels(self) -> dict[int, str]:
        """The name of each submodel that splits no term, by its number, from narrow to wide."""
        names = list(self.bits)
        subsets = ([names[j] for j in freed(s, len(names))] for s in range(2 ** len(names)))
        return {sum(self.bits[name] for name in subset): " + ".join(subset) or "narrow" for subset in subsets}

    def in_columns(self, spec: RuleLike) -> RuleLike:
        """The rule, with a factor's columns in place of its name."""
        if not (isinstance(spec, str) and is_submodel_rule(spec)):
            return spec
        call = parse_call(spec)
        if "include" not in call.arguments:
            return spec
        include = call.arguments["include"]
        listed = include if isinstance(include, list) else [include]
        columns = [column for name in listed for column in self.factors.get(name, [name])]
        if columns == listed:
            return spec
        return str(replace(call, arguments=call.arguments | {"include": columns}))

    def kept_whole(self, rule: Combination) -> Combination:
        """The rule, with no weight for a submodel that splits a term."""
        if not isinstance(rule, SubmodelRule) or len(self.bits) == len(self.departures):
            return rule
        if rule.fixed is not None and rule.fixed not in self.submodels:
            raise MisspecError(f"{rule.name} splits a factor: choose among {', '.join(self.bits)}")
        return _AmongTerms(**vars(rule), allowed=tuple(self.submodels))


@dataclass(frozen=True, repr=False)
class _AmongTerms(SubmodelRule):
    allowed: tuple[int, ...] = ()

    def weights(self, logliks: Array) -> Array:
        is_allowed = np.isin(np.arange(2**self.q), self.allowed)
        return super().weights(np.where(is_allowed, logliks.T, -np.inf).T)


def identifiers(names: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """Distinct names for columns such as ``C(race)[T.2]``, which a call or a function can use."""
    words: list[str] = []
    for name in names:
        word = "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name)))
        word = word if word.isidentifier() else f"x{word}"
        while word in (*words, *taken) or keyword.iskeyword(word):
            word += "_"
        words.append(word)
    return words

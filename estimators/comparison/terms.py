"""Departures that enter and leave submodels together, as a factor's columns do."""

import keyword
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..errors import MisspecError
from ..rules.catalogue import Context, RuleLike, needs_of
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

    def checked(self, rule: Combination) -> Combination:
        """The rule, unless it names a submodel that splits a term."""
        named = rule.fixed if isinstance(rule, SubmodelRule) else None
        if named and any(named & bits not in (0, bits) for bits in self.bits.values()):
            raise MisspecError(f"{rule.name} splits a factor: choose among {', '.join(self.bits)}")
        return rule

    def context(self, n: int | None, z: str, r: float | None = None) -> Context:
        return Context(n, self.departures, r, z=z, terms=list(self.bits.values()))

    def needs(self, rules: Sequence[RuleLike], n: int, z: str) -> set[str]:
        """The quantities that these rules, and any interval around them, read."""
        context = self.context(n, z)
        each = (needs_of(self.in_columns(spec), context, with_errors=True) for spec in rules)
        return {"se_wide", "r_hat"}.union(*each)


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

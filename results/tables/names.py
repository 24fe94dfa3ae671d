"""The names that a user gives to rules, estimands and columns, for print."""

from collections.abc import Iterable, Mapping

import pandas as pd

from ...estimators.errors import MisspecError, unknown
from ..summary.selection import spellings


class Names:
    """Gives each thing's printed name. It keeps what it was asked, to tell which old names match nothing."""

    def __init__(self, given: Mapping[str, str] | None = None) -> None:
        given = {} if given is None else given
        if not isinstance(given, Mapping) or not all(isinstance(s, str) for s in (*given, *given.values())):
            raise MisspecError(f"names gives new names by old, as in {{'eb': 'Bayes'}}, not {given!r}")
        for old, new in given.items():
            if not new.strip():
                raise MisspecError(f"the new name of {old} is empty")
        self.given = dict(given)
        self._by_spelling = {spellings(old)[0]: new for old, new in given.items()}
        self._printed: dict[str, str] = {}

    def __call__(self, name: str) -> str:
        """A bare old name matches any call of it, unless that call has a name of its own."""
        if name not in self._printed:
            matches = (self._by_spelling[each] for each in spellings(name) if each in self._by_spelling)
            self._printed[name] = self.given.get(name) or next(matches, name)
        return self._printed[name]

    def allow(self, names: Iterable[str]) -> None:
        """These may be renamed though they are not shown, so that one set of names serves every table."""
        for name in names:
            self(name)

    def of_all(self, names: Iterable[str]) -> list[str]:
        """The printed names of things that a reader must be able to tell apart."""
        names, meanings = list(names), {}
        for name in dict.fromkeys(names):
            if (other := meanings.setdefault(self(name), name)) != name:
                raise MisspecError(
                    f"{other} and {name} would both be called {self(name)!r}: give each a name of its own"
                )
        return [self(name) for name in names]

    def in_columns(self, frame: pd.DataFrame, *columns: str) -> pd.DataFrame:
        """The frame with printed names in those of the columns that it has."""
        if not self.given:
            return frame
        return frame.assign(**{column: self.of_all(frame[column]) for column in columns if column in frame})

    def check_used(self) -> None:
        met = {spelling for name in self._printed for spelling in spellings(name)}
        for old in self.given:
            if spellings(old)[0] not in met:
                raise unknown("name", old, filter(None, self._printed))

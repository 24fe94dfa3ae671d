"""A remark on a row of a summary. Tables choose among remarks by topic, never by their words."""

from collections.abc import Iterable
from enum import StrEnum, auto
from typing import NamedTuple

_SEPARATOR = "; "


class Topic(StrEnum):
    PROGRESS = auto()
    SKIPPED = auto()
    NOT_SIMULATED = auto()
    NO_ESTIMATE = auto()
    UNDEFINED = auto()
    INFINITE = auto()
    INFINITE_MSE = auto()
    HEAVY_TAIL = auto()
    B_IS_ZERO = auto()
    NO_THEORY = auto()
    FITS = auto()
    CONTROLS = auto()
    KEPT_ROWS = auto()
    MEDIAN = auto()


class Note(NamedTuple):
    topic: Topic
    text: str


def joined(texts: Iterable[str]) -> str:
    return _SEPARATOR.join(text.replace(_SEPARATOR, ", ") for text in texts)


def to_columns(notes: list[Note]) -> tuple[str, str]:
    """A row's `note` and `note_topics`."""
    return joined(note.text for note in notes), joined(note.topic for note in notes)


def from_columns(texts: str, topics: str) -> list[Note]:
    pairs = zip(topics.split(_SEPARATOR), texts.split(_SEPARATOR), strict=True)
    return [Note(Topic(topic), text) for topic, text in pairs if topic]


OF_SQUARED_ERRORS = (Topic.B_IS_ZERO, Topic.HEAVY_TAIL, Topic.INFINITE_MSE)

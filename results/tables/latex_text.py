"""Text as pdflatex prints it: its spelling, and its width."""

import math
import re
import unicodedata

from .page import one_line

_SYMBOLS = {"·": "cdot", "×": "times", "±": "pm", "√": "surd", "≤": "le", "≥": "ge", "≠": "ne", "≈": "approx"}
_SYMBOLS |= {"∞": "infty", "∇": "nabla", "∂": "partial", "→": "to"}
_SPELLINGS = {
    **{character: "\\" + character for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "[]*-!?"},
    **{character: f"${character}$" for character in "<>|"},
    "\\": r"$\backslash$",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    '"': "''",
    "−": "$-$",
    "–": "--",
    "—": "---",
    "′": "$'$",
    **{character: f"$\\{name}$" for character, name in _SYMBOLS.items()},
}
_GREEK = re.compile(r"GREEK (SMALL|CAPITAL) LETTER (\w+)")
_GREEK_CAPITALS = "ΓΔΘΛΞΠΣΥΦΨΩ"
_BY_WIDTH = {
    0.28: "il.,:;'![]|",
    0.34: " fj-",
    0.4: "rst()I",
    0.45: "cez",
    0.5: "ago0123456789_/*",
    0.73: "w",
}
_BY_WIDTH |= {0.84: "m%#", 1.03: "MW—→∞", 0.0: "\u0302"}
_EMS = {character: width for width, characters in _BY_WIDTH.items() for character in characters}
_HATTED = re.compile("([^\u0302]\u0302?|\u0302)")


def escape(text: str, longest_word: float = math.inf) -> str:
    """Text that pdflatex prints as it is. A character that it has no glyph for becomes its code point.

    A line may break inside a word that has more than `longest_word` characters.
    """
    letters = _HATTED.findall(one_line(text))
    spelling, unbroken = [], 0
    for letter in letters:
        unbroken = 0 if letter == " " else unbroken + 1
        if unbroken > longest_word:
            spelling.append("\\allowbreak{}")
            unbroken = 1
        spelling.append(f"$\\hat{{\\mbox{{{_spell(letter[0])}}}}}$" if len(letter) > 1 else _spell(letter))
    return "".join(spelling)


def ems(text: str) -> float:
    """The width of text in Computer Modern, which is wider than most journals' type."""
    return sum(map(_ems, text))


def _ems(character: str) -> float:
    if character in _EMS:
        return _EMS[character]
    if character.isascii():
        return 0.56 if character.islower() else 0.78
    spelling = _spell(character)
    return ems(spelling) if spelling.startswith("(U+") else 0.8


def _spell(character: str) -> str:
    if character in _SPELLINGS:
        return _SPELLINGS[character]
    if character.isascii():
        return character
    kind, _, base = unicodedata.decomposition(character).partition(" ")
    if kind in ("<sub>", "<super>") and " " not in base:
        return f"\\text{kind[1:-1]}script{{{_spell(chr(int(base, 16)))}}}"
    greek = _GREEK.fullmatch(unicodedata.name(character, ""))
    if greek and ("α" <= character <= "ω" or character in _GREEK_CAPITALS) and character != "ο":
        name = greek[2].lower().replace("lamda", "lambda")
        return f"$\\{name if greek[1] == 'SMALL' else name.title()}$"
    is_latin = "À" <= character <= "ž" and (base or character in "ÆØßæøŁłŒœ") and base != "0328"
    return character if is_latin and kind != "<compat>" else f"(U+{ord(character):04X})"

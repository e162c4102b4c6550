"""What a label means: one vocabulary of emotions for all corpora, and one class for all spellings of a word."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from decimal import Context, Decimal

from ser_repro.errors import InputError

MAX_CLASSES = 100
MAX_FRACTIONAL_CLASSES = 20
# How pandas, R, Excel, databases and people leave a cell empty.
MISSING = {"", "na", "nan", "-nan", "nat", "n/a", "n.a.", "#n/a", "#na", "<na>", "null", "\\n", "-", "--", "?", "."}
MISSING |= {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
NUMBER = re.compile(r"[-+]?[0-9]+([.,][0-9]+)?(e[-+][0-9][0-9]?)?")
WHOLE_NUMBER = re.compile(r"([-+]?[0-9]+)[.,]00?")
SYNONYMS = {
    "anger": ("angry", "ang"),
    "boredom": ("bored",),
    "calm": ("calmness",),
    "contempt": ("contemptuous",),
    "disgust": ("disgusted", "dis"),
    "excitement": ("excited", "exc"),
    "fear": ("fearful", "afraid", "scared", "fea"),
    "frustration": ("frustrated", "fru"),
    "happiness": ("happy", "joy", "joyful", "hap"),
    "neutral": ("neutrality", "normal", "neu"),
    "sadness": ("sad",),
    "surprise": ("surprised", "pleasant surprise", "pleasant surprised", "ps", "sur"),
}
EMOTIONS = {word: emotion for emotion, words in SYNONYMS.items() for word in (emotion, *words)}


def printable(name: str) -> str:
    """A file or folder name with escapes for bytes that are not UTF-8, as an archive made on Windows may leave."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def normalise(text: str) -> str:
    """A user's own word, in lower case with single spaces and no full stop. `3.0` is `3`."""
    words = unicodedata.normalize("NFKC", printable(text)).lower().split()
    return whole_number(" ".join(words).removesuffix("."))


def whole_number(text: str) -> str:
    """A whole number without the decimals that pandas and spreadsheets add. Other text is unchanged."""
    return match[1] if (match := WHOLE_NUMBER.fullmatch(text)) else text


def plain_number(text: str) -> str:
    """One spelling for each number, such as `3` for `03`, `3.000` and `3e+00`. Other text is unchanged."""
    return f"{Decimal(text.replace(',', '.')).normalize(Context(len(text))):f}" if NUMBER.fullmatch(text) else text


def is_missing(text: str) -> bool:
    """Whether a cell is empty or holds a mark for a missing value. `Na` and `Nan` are names, and `none` is a class."""
    return text == "None" or (text.lower() in MISSING and text not in ("Na", "Nan"))


def canonical_label(text: str) -> str:
    """What all spellings of a class have in common. For an emotion, that is the name that the readers give it.

    >>> canonical_label(" Angry"), canonical_label("Very_Tired"), canonical_label("03")
    ('anger', 'very tired', '3')
    """
    word = plain_number(normalise(text).replace("_", " "))
    return EMOTIONS.get(word, word)


def class_names(texts: Iterable[str]) -> dict[str, str]:
    """The class of each label as it is written. A class that is spelled in several ways takes its canonical name."""
    words = {text: normalise(text) for text in set(texts)}
    spellings = Counter(map(canonical_label, set(words.values())))
    return {
        text: word if spellings[canonical_label(word)] == 1 else canonical_label(word) for text, word in words.items()
    }


def check_classes(labels: Collection[str], source: str) -> None:
    """Refuse ratings and other measurements: a classifier's memory grows with the square of its classes."""
    fractions = any(NUMBER.fullmatch(label) and "." in plain_number(label) for label in labels)
    if len(labels) > (MAX_FRACTIONAL_CLASSES if fractions else MAX_CLASSES):
        raise InputError(
            f"{source} has {len(labels)} different labels, and the limit is {MAX_CLASSES} classes, or "
            f"{MAX_FRACTIONAL_CLASSES} with fractional numbers. Group ratings into a few classes, "
            "or name another column with --columns label=HEADING."
        )

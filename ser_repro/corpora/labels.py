"""One vocabulary of emotions for all corpora."""

import unicodedata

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


def fold_label(text: str) -> str:
    """A user's own word, in lower case with single spaces and no full stop."""
    return " ".join(unicodedata.normalize("NFKC", printable(text)).lower().split()).removesuffix(".")


def canonical_label(text: str) -> str:
    """The name that the readers give this emotion. Other words are only folded.

    >>> canonical_label(" Angry"), canonical_label("Very  Tired")
    ('anger', 'very tired')
    """
    folded = fold_label(text)
    return EMOTIONS.get(folded.replace("_", " "), folded)

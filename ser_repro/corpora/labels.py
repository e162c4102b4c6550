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


def fold_label(text: str) -> str:
    """A user's own word, in lower case with single spaces."""
    return " ".join(unicodedata.normalize("NFC", text).lower().split())


def canonical_label(text: str) -> str:
    """The name that the readers give this emotion. Other words are only folded.

    >>> canonical_label(" Angry"), canonical_label("Very  Tired")
    ('anger', 'very tired')
    """
    folded = fold_label(text)
    return EMOTIONS.get(folded.replace("_", " "), folded)

"""A trained method: prediction, saving and export. It imports no method, and knows one as a `Recipe`."""

from ser_repro.recognizer.prediction import Prediction, Segment
from ser_repro.recognizer.recognizer import Recognizer

__all__ = ["Prediction", "Recognizer", "Segment"]

"""Two speech emotion recognition papers, reproduced in Keras."""

__version__ = "0.1.0"

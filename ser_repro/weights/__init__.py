"""Pretrained weights: fetched, checked and converted once to one neutral format."""

from ser_repro.weights.pretrained import Pretrained, family_of, resolve

__all__ = ["Pretrained", "family_of", "resolve"]

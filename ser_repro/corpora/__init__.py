"""Labelled recordings: published corpora as they are shipped, manifests, label folders and a synthetic demo."""

from ser_repro.corpora.corpus import Clip, Corpus
from ser_repro.corpora.inspection import Inspection, inspect_corpus
from ser_repro.corpora.known import KNOWN_CORPORA, WHERE_TO_OBTAIN
from ser_repro.corpora.labels import canonical_label
from ser_repro.corpora.loading import load_corpus
from ser_repro.corpora.manifest import write_manifest
from ser_repro.corpora.pooling import join_corpora

__all__ = [
    "KNOWN_CORPORA",
    "WHERE_TO_OBTAIN",
    "Clip",
    "Corpus",
    "Inspection",
    "canonical_label",
    "inspect_corpus",
    "join_corpora",
    "load_corpus",
    "write_manifest",
]

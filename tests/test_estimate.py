"""What `train` says of how good its model is."""

from dataclasses import replace

import numpy as np
import pytest

import ser_repro
from ser_repro.methods import Recognizer, Svm
from ser_repro.recognizer.estimate import estimate
from ser_repro.training.classifier import Classifier
from tests.helpers import QUICK_SVM, call, table_corpus

CLIPS = table_corpus([("ab"[i % 2], f"s{i // 4}", i) for i in range(16)]).clips
ANONYMOUS = [replace(clip, speaker=None) for clip in CLIPS]


def said(train, validation=(), inner_ua=None, answer=lambda clip: clip.label):
    def predict(clips):
        return np.array([[answer(clip) == label for label in "ab"] for clip in clips])

    return estimate(predict, ["a", "b"], train, validation, inner_ua=inner_ua, detector="silero", by_speaker=False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (said(CLIPS, inner_ua=71.2), "about 71% on new speakers, from inner folds"),
        (said(ANONYMOUS, inner_ua=71.2), "about 71% on new clips of the same speakers"),
        (said(CLIPS[:12], CLIPS[12:]), "about 100% on new speakers, from 1 held out"),
        (said(CLIPS[:14], CLIPS[14:]), "of the same speakers, from 2 held-out clips"),
        (said(CLIPS[:15], CLIPS[15:]), "only a training score"),
        (said(CLIPS), "only a training score: 100%"),
        (said(CLIPS, answer=lambda clip: "b"), 'predicts one label, "b"'),
        (said(CLIPS, inner_ua=48.0), "no better than chance"),
    ],
)
def test_the_estimate_names_its_source(text, expected):
    assert expected in text


def test_train_ends_with_the_estimate_and_the_model_keeps_it(tmp_path, capsys):
    assert call("train", "demo", *QUICK_SVM, "--out", tmp_path / "model") == 0
    model = ser_repro.load(tmp_path / "model")
    assert f"about {model.classifier.details['inner UA']:.0f}% on new speakers" in model.estimate
    assert model.estimate in capsys.readouterr().out


def test_inner_folds_on_top_of_a_trained_network_are_not_quoted(demo):
    class Head(Classifier):
        def probabilities(self, features):
            return np.full((len(features), 4), 0.25)

    model = Recognizer(Svm(feature_set="IS09"), demo.labels, 3.0, Head({}, {"inner UA": 99.0}))
    assert "only a training score" in model.with_estimate(demo.clips[::32]).estimate

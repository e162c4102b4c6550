from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from ser_repro import InputError
from ser_repro.evaluation.metrics import confusion, score, unweighted_accuracy
from ser_repro.evaluation.splits import across, make_folds, with_validation
from ser_repro.evaluation.statistics import convergence_epoch, estimate, holm, verdict
from tests.helpers import table_corpus

# Every speaker has both labels in audio of their own; the drawn rows may repeat audio across speakers.
BASE = [(label, speaker, f"{label}{speaker}{take}") for label in "ab" for speaker in "wxyz" for take in range(3)]
CORPORA = st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("vwxyz"), st.integers(0, 20)), max_size=40).map(
    lambda rows: table_corpus(BASE + rows)
)


def values(clips, name):
    return {getattr(clip, name) for clip in clips}


@given(CORPORA)
def test_no_speaker_is_on_two_sides_of_a_speaker_split(corpus):
    folds = make_folds(corpus, "speaker")
    assert sorted(clip.id for fold in folds for clip in fold.test) == [clip.id for clip in corpus.clips]
    for fold in folds:
        sides = [values(side, "speaker") for side in (*with_validation(fold.train, by_speaker=True), fold.test)]
        assert all(sides) and sum(map(len, sides)) == len(set().union(*sides))


@given(CORPORA, st.sampled_from(["speaker", "cv5", "holdout"]))
def test_identical_audio_stays_on_one_side(corpus, split):
    for fold in make_folds(corpus, split):
        fitting = with_validation(fold.train, by_speaker=fold.speaker_independent)
        sides = [values(side, "digest") for side in (*fitting, fold.test)]
        assert sum(map(len, sides)) == len(set().union(*sides))


@given(CORPORA)
def test_folds_do_not_depend_on_names_or_order(corpus):
    renamed = replace(corpus, clips=tuple(replace(clip, id=f"x{i}") for i, clip in enumerate(corpus.clips[::-1])))
    ours, theirs = ([values(fold.test, "digest") for fold in make_folds(c, "cv5")] for c in (corpus, renamed))
    assert ours == theirs


def test_the_papers_proportions():
    corpus = table_corpus([("abcd"[i % 4], None, i) for i in range(800)])
    fold = make_folds(corpus, "cv5")[0]
    assert [len(side) for side in (*with_validation(fold.train, by_speaker=False), fold.test)] == [560, 80, 160]
    assert Counter(clip.label for clip in make_folds(corpus, "holdout")[0].test) == dict.fromkeys("abcd", 40)
    with pytest.raises(InputError, match="--split cv5"):
        make_folds(corpus, "speaker")


def test_given_folds_keep_their_numbers_and_many_speakers_are_grouped():
    corpus = table_corpus([("ab"[i % 2], str(i // 2), i) for i in range(80)])
    assert len(make_folds(corpus, "speaker")) == 10
    given_folds = replace(corpus, clips=tuple(replace(c, fold=str(i % 11 + 1)) for i, c in enumerate(corpus.clips)))
    assert [values(fold.test, "fold") for fold in make_folds(given_folds, "given")] == [{str(n)} for n in range(1, 12)]


def test_two_corpora_meet_on_their_common_labels():
    first = table_corpus([("angry", "1", 1), ("sad", "1", 2), ("calm", "1", 3)])
    second = replace(table_corpus([("anger", "1", 4), ("sadness", "1", 5), ("fear", "1", 6)]), name="other")
    (fold,) = make_folds(across(first, second), "cross")
    assert (values(fold.train, "digest"), values(fold.test, "digest")) == ({"1", "2"}, {"4", "5"})
    assert values(fold.test, "label") == {"anger", "sadness"} and not fold.speaker_independent
    (fold,) = make_folds(
        across(*(replace(c, clips=tuple(replace(clip, corpus=c.name) for clip in c.clips)) for c in (first, second))),
        "cross",
    )
    assert fold.speaker_independent


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_metrics_equal_scikit_learns(pairs):
    truth, predicted = np.array(pairs).T
    assert score("WA", truth, predicted) == pytest.approx(100 * metrics.accuracy_score(truth, predicted))
    assert unweighted_accuracy(truth, predicted) == pytest.approx(
        100 * metrics.balanced_accuracy_score(truth, predicted)
    )
    assert (confusion(truth, predicted, 4) == metrics.confusion_matrix(truth, predicted, labels=range(4))).all()


def test_the_interval_is_students_and_widens_for_overlapping_folds():
    scores = [3.0, 1.0, 4.0, 1.5, 5.0]
    ours, reference = estimate(scores), stats.ttest_1samp(scores, 0)
    assert (ours.low, ours.high, ours.p) == pytest.approx((*reference.confidence_interval(), reference.pvalue))
    assert estimate(scores, overlap=0.25).high - ours.mean == pytest.approx(1.5 * (ours.high - ours.mean))


def test_verdicts():
    clear, borderline, noise = [5, 6, 5, 7, 6], [3, 1, 4, 0.2, 5], [1, -2, 3, -1, 0]
    assert holm([0.01, 0.04, 0.03]) == pytest.approx([0.03, 0.06, 0.06])
    assert verdict([estimate(clear), estimate(borderline)]) == "holds"
    assert verdict([estimate(borderline)] * 2) == "cannot be told apart"
    assert verdict([estimate(clear), estimate(noise)]) == "cannot be told apart"
    assert verdict([estimate(clear), estimate(np.negative(clear))]) == "reversed"
    assert verdict([estimate([9])]) == "not testable"
    assert verdict([estimate([2, 2])]) == "cannot be told apart"


def test_equal_folds_claim_no_certainty():
    equal = estimate([100, 100, 100])
    assert (equal.mean, equal.low, equal.high, equal.p) == (100, None, None, 0.25)


def test_one_lucky_epoch_is_not_convergence():
    assert convergence_epoch([50, 100, 60, 70, 80, 90]) is None
    assert convergence_epoch([50, 90, 96, 97, 98, 99, 99]) == 6

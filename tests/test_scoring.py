"""What a report may claim, on runs of a method whose answers are given by a rule."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, recall_score

import ser_repro
from ser_repro import InputError
from ser_repro.evaluation.metrics import METRICS, confusion, score
from ser_repro.evaluation.statistics import pseudo_values
from ser_repro.methods import METHODS, LightGBM, Method, Svm
from ser_repro.report import departures, scores
from ser_repro.runs import Arm, Better, Experiment, Figure
from ser_repro.training.classifier import Classifier
from tests.helpers import Tiny, rows_of, table_corpus

SVM = Svm(feature_set="IS09")


class ByRule(Classifier):
    def probabilities(self, clips):
        """A clip's digest starts with its class number. Of every ten clips, `right` get that class, the rest 0."""
        answers = [int(clip.digest[0]) if int(clip.id[-4:]) % 10 < self.arrays["right"] else 0 for clip in clips]
        sureness = np.array([0.6 + int(clip.id[-4:]) / 1e4 for clip in clips])[:, None]
        return np.where(np.eye(2)[answers], sureness, 1 - sureness)


@dataclass(frozen=True, kw_only=True)
class Rule(Method):
    right: int = 10
    constant: bool = False
    detector: str = "none"

    def front_ends(self):
        return {}

    def features(self, sounds):
        return sounds

    def learn(self, task):
        return ByRule({"right": 0 if self.constant else self.right})

    def restore(self, folder, arrays):
        return ByRule(arrays)


def corpus_of(labels_by_speaker):
    rows = [(label, speaker) for speaker, labels in labels_by_speaker.items() for label in labels]
    return table_corpus([(label, speaker, f"{'ab'.index(label)}-{n}") for n, (label, speaker) in enumerate(rows)])


PATIENTS = corpus_of({f"s{n}": "b" * 9 if n < 2 else "a" * 11 for n in range(10)})
MIXED = corpus_of({f"s{n}": "a" * (8 + n) + "b" * 19 for n in range(8)})


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
@pytest.mark.filterwarnings("ignore")
def test_the_metrics_are_scikit_learns(pairs):
    truth, predicted = np.array(pairs).T
    assert score("F1", truth, predicted) == pytest.approx(100 * f1_score(truth, predicted, average="macro"))
    recall = recall_score(truth, predicted, labels=np.unique(truth), average="macro")
    assert score("UA", truth, predicted) == pytest.approx(100 * recall)


def test_balanced_folds_keep_their_own_scores_and_so_their_interval():
    truth = np.arange(12) % 3
    folds = [confusion(truth, np.random.default_rng(seed).integers(0, 3, 12), 3) for seed in range(5)]
    np.testing.assert_allclose(pseudo_values(METRICS["UA"], folds), [METRICS["UA"](fold) for fold in folds])


@pytest.mark.parametrize("split", ["speaker", "cv5", "holdout"])
def test_always_answering_one_label_scores_chance(split, tmp_path):
    found = ser_repro.evaluate(PATIENTS, Rule(constant=True), split=split, out=tmp_path).scores.set_index("metric")
    assert found.loc["UA", "score"] == pytest.approx(50) and found.loc["UA", "scored_as"] == "pooled"


def test_a_sweep_gives_one_report_with_paired_verdicts_and_an_optimistic_best(tmp_path):
    report = ser_repro.evaluate(MIXED, Rule(), set={"right": [5, 9]}, out=tmp_path)
    assert [row[1:3] for row in report.verdicts.rows] == [("rule (right=9) beats rule (right=5)", "holds")]
    latex = (tmp_path / "table.tex").read_text()
    worse, better = (line for line in latex.splitlines() if line.startswith("rule"))
    assert r"\dag" in worse and r"\textbf" in better and "Published" not in latex and "optimistic" in latex
    assert "optimistic" in report.path.read_text()


def test_the_most_confident_errors_are_listed_with_their_files(tmp_path):
    report = ser_repro.evaluate(MIXED, Rule(right=9), out=tmp_path)
    wrong = [row["file"] for row in rows_of(tmp_path / "predictions.csv") if row["label"] != row["predicted"]]
    listed = [row[0] for row in scores.confident_errors(report.results[0]).rows]
    assert listed == wrong[::-1][:10] and f"<td>{listed[0]}</td>" in report.path.read_text()


def test_another_corpus_gets_an_interval_over_its_speakers_and_its_own_count(tmp_path):
    others = tuple(replace(clip, digest=f"{clip.digest}x", speaker=f"t{clip.speaker}") for clip in MIXED.clips)
    report = ser_repro.evaluate(PATIENTS, Rule(right=7), test=replace(MIXED, clips=others), out=tmp_path)
    ua = report.scores.iloc[0]
    assert ua.ci_low < ua.score < ua.ci_high and report.results[0].unit == "speaker"
    assert f"with {len(others)} clips tested" in report.path.read_text()


def test_runs_add_up_only_on_the_same_folds(tmp_path):
    def in_sessions(of):
        return replace(MIXED, clips=tuple(replace(clip, session=of(clip)) for clip in MIXED.clips))

    def arms(corpus, name):
        report = ser_repro.evaluate(corpus, Arm(name, Rule()), split="session", out=tmp_path)
        return [result.arm.name for result in report.results]

    halves, alternate = in_sessions(lambda c: str(c.speaker < "s4")), in_sessions(lambda c: str(int(c.id) % 2))
    assert [arms(halves, "a"), arms(halves, "b"), arms(alternate, "c")] == [["a"], ["a", "b"], ["c"]]


def test_an_arm_or_a_figure_that_a_script_deletes_or_edits_leaves_the_report(tmp_path):
    def run(declared, figures, **options):
        experiment = Experiment(name="mine", title="Mine", arms=declared, figures=figures)
        return [result.arm.name for result in ser_repro.run(experiment, MIXED, out=tmp_path, **options).results]

    kept = Arm("kept", Rule())
    run([kept, Arm("deleted", Rule(right=3)), Arm("edited", Rule(right=4))], [Figure("old", "scores", "Old")])
    assert run([kept, Arm("edited", Rule(right=5)), Arm("new", Rule(right=6))], [], arms=["new"]) == ["kept", "new"]
    assert not (tmp_path / "old.tex").exists()


def test_finished_arms_of_another_folder_are_baselines_on_the_same_folds_only(tmp_path):
    earlier = ser_repro.evaluate(MIXED, Rule(right=5), out=tmp_path / "earlier")
    report = ser_repro.evaluate(MIXED, Rule(), baseline=tmp_path / "earlier", out=tmp_path / "new")
    assert [result.arm.name for result in report.results] == ["rule", "rule (earlier)"]
    assert (
        report.results[1].pooled("UA") == earlier.results[0].pooled("UA") and report.verdicts.rows[0][2] == "reversed"
    )
    with pytest.raises(InputError, match="no finished arm on these clips"):
        ser_repro.evaluate(MIXED, Rule(), baseline=tmp_path / "earlier", split="cv5", out=tmp_path / "other")


def test_a_scaled_down_run_speaks_of_itself_and_equal_arms_are_not_compared(tmp_path):
    arms = [Arm("good", Rule()), Arm("poor", Rule(right=4))]
    claims = [Better("up", "good", ["poor"]), Better("down", "poor", ["good"])]
    experiment = Experiment(name="claims", title="Claims", paper="mscrnn", split="speaker", arms=arms, claims=claims)

    def verdicts(experiment, **options):
        return [row[2] for row in ser_repro.run(experiment, MIXED, out=tmp_path, **options).verdicts.rows]

    assert verdicts(replace(experiment, paper=None)) == ["holds", "reversed"]
    assert verdicts(experiment) == ["true of this run", "not true of this run"]
    assert verdicts(experiment, set={"right": 7}) == ["not testable"] * 2


def test_only_a_papers_own_method_gets_its_number_and_only_declared_variants_are_the_papers(demo, tmp_path):
    @dataclass(frozen=True, kw_only=True)
    class SVM(Svm):
        feature_set: str = "IS09"

    emodb = replace(demo, name="emodb", identity="declared")

    def results(*arms):
        experiment = Experiment(name="paper", title="Paper", paper="mscrnn", split="speaker", arms=arms)
        return ser_repro.run(experiment, emodb, folds=[1], out=tmp_path).results

    quick = Svm(feature_set="IS09")
    own, mine, declared, network = results(
        SVM(), Arm("mine", quick), Arm("theirs", quick, in_paper=True), Tiny(epochs=1)
    )
    assert own.arm.name == "svm" and own.published("UA") is None and "the user's own method" in own.departures
    assert mine.departures[1:] == ["feature_set IS09 (paper: ComParE)"] and declared.departures == ["1 of 4 folds"]
    assert not any("paper:" in text for text in network.departures)
    assert results(Arm("svm", LightGBM(feature_set="IS09", rounds=2)))[0].published("UA") is None


def test_the_shortcuts_table_gives_what_random_folds_add(tmp_path):
    arms = [Arm("honest", Rule(right=7)), Arm("random", Rule(right=7), split="holdout")]
    experiment = Experiment(name="p", title="P", arms=arms, figures=[Figure("adds", "shortcuts", "Adds")])
    report = ser_repro.run(experiment, MIXED, out=tmp_path)
    honest, random = (result.pooled("UA") for result in report.results)
    assert report.tables["adds"].rows == [
        ["table", "honest", pytest.approx(honest), None, pytest.approx(random - honest), None]
    ]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Figure("f", "means", "F", measure="UAR"), "measure must be one of UA, WA, F1"),
        (lambda: Figure("f", "curves", "F", measure="loss"), "training loss"),
        (lambda: Figure("f", "trend", "F", series={"a": ["x"]}, ticks=["1", "2"]), "one arm for each"),
        (lambda: Experiment(name="e", title="E", arms=[Svm]), "must be a Method object"),
        (lambda: Experiment(name="e", title="E", arms=[SVM], claims=[Better("b", "svm", ["svm"], "UAR")]), "metric"),
        (lambda: ser_repro.evaluate("demo", "svm", epoch=3), "did you mean epochs"),
        (lambda: ser_repro.train("demo", "svm", folds=[1]), "train has no option 'folds'"),
        (lambda: ser_repro.evaluate("demo", Svm), "A method is a name"),
        (lambda: ser_repro.evaluate("demo", "svm", class_weight="balanced"), "is for Keras networks"),
        (lambda: ser_repro.evaluate("demo", "svm", set={"units": [1, 2]}), "none of these methods has it"),
    ],
)
def test_a_mistake_is_named_before_any_training(mistake, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        mistake()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("method", "setting", "said"),
    [
        ("mscrnn-a", "epochs", "epochs 1 (paper: 2)"),
        ("acrnn", "epochs", "epochs 1 (our reading: 2)"),
        ("mha-crnn", "batch_size", "batch_size 1 (paper: 2)"),
        ("mscrnn-a", "batch_size", "batch_size 1 (our reading: 2)"),
        ("mscrnn-a", "pooling", "pooling 1 (our reading: 2)"),
    ],
)
def test_a_paper_is_quoted_only_for_what_it_states(method, setting, said):
    assert departures.of_settings(method, {setting: 1}, {setting: 2}) == [departures.Departure(said)]


def test_open_settings_are_settings_of_their_methods():
    assert {name for method in METHODS.values() for name in method().settings()} >= departures.OPEN
    assert all(name in METHODS[method]().settings() for name, some in departures.OPEN_IN.items() for method in some)

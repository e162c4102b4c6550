import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import ser_repro
from ser_repro import InputError
from ser_repro.methods import METHODS, LightGBM, Svm
from ser_repro.report import write_report
from ser_repro.report.published import published
from ser_repro.report.table import Below, Best, Table
from ser_repro.runs import Arm, Better, Converges, Experiment, Figure
from ser_repro.runs.experiment import find_experiment, scripts
from tests.helpers import ROOT, Tiny, python, rows_of

SVM = Svm(feature_set="IS09")
EXPERIMENT = Experiment(
    name="trial",
    title="Trial",
    paper="mscrnn",
    split="speaker",
    arms=[SVM, Arm("twin", SVM), Tiny(epochs=6, learning_rate=0.03), Arm("idle", Tiny(epochs=1, learning_rate=1e-9))],
    figures=[
        Figure("table3", "scores", "Scores", paper_table="Table 3"),
        Figure("means", "means", "Means", sweep=True),
        Figure("folds", "folds", "Folds"),
        Figure("curves", "curves", "Curves", ["tiny"], "test WA"),
        Figure("boxes", "boxes", "Boxes", ["tiny"], "test WA"),
        Figure("confusion", "confusion", "Confusion", ["svm"]),
        Figure("ladder", "ladder", "Ladder"),
        Figure("bars", "bars", "Bars", series={"a": ["svm", "twin"], "b": ["tiny", "idle"]}, ticks=["x", "y"]),
    ],
    claims=[
        Better("Twins differ", "svm", than=["twin"]),
        Converges("Tiny converges", ["tiny"], epoch=100),
        Converges("Idle converges", ["idle"], epoch=100),
    ],
)


@pytest.fixture(scope="module")
def finished(demo, tmp_path_factory):
    """A run on a corpus that passes for EmoDB."""
    corpus, out = replace(demo, name="emodb", identity="declared"), tmp_path_factory.mktemp("finished")
    ser_repro.run(EXPERIMENT, corpus, out=out, folds=[1, 2], seeds=2)
    return out


def test_every_file_is_written_and_arms_share_jobs(finished):
    expected = {name for figure in EXPERIMENT.figures for name in figure.files}
    assert expected | {"report.html", "scores.csv", "predictions.csv", "plan.json"} <= {
        p.name for p in finished.iterdir()
    }
    assert len(list((finished / "records").iterdir())) == 3 * 2 * 2
    assert not list(finished.rglob("*.safetensors"))


def test_scores_follow_from_the_predictions_and_stand_beside_the_papers(finished):
    scores = {(row["arm"], row["metric"]): row for row in rows_of(finished / "scores.csv")}
    for arm in ("svm", "tiny", "idle"):
        right = [row["label"] == row["predicted"] for row in rows_of(finished / "predictions.csv") if row["arm"] == arm]
        assert float(scores[arm, "WA"]["pooled"]) == pytest.approx(100 * np.mean(right), abs=0.006)
    svm = scores["svm", "UA"]
    assert svm["published"] == "80.17" and float(svm["difference"]) == pytest.approx(float(svm["score"]) - 80.17)
    assert svm["differs_from_paper"] == "2 of 4 folds; feature_set IS09 (paper: ComParE)"
    jobs = write_report(finished).results[2].jobs
    best = np.mean([max(job.record["curves"]["test UA"]) for job in jobs])
    assert float(scores["tiny", "UA"]["best_epoch_on_test"]) == pytest.approx(best, abs=0.006)
    assert "DCNN-DTPM" in {row["arm"] for row in rows_of(finished / "table3.csv")}
    verdicts = {row["claim"]: row["verdict"] for row in rows_of(finished / "verdicts.csv")}
    assert (verdicts["Twins differ"], verdicts["Idle converges"]) == ("not testable", "not testable")


def test_the_report_is_redrawn_from_plan_and_records_alone(finished, tmp_path):
    shutil.copytree(finished / "records", tmp_path / "records")
    shutil.copy(finished / "plan.json", tmp_path)
    code = "import sys, ser_repro.report as r; r.write_report(sys.argv[1]); print('keras' in sys.modules)"
    assert python("-c", code, tmp_path, SER_REPRO_CACHE=str(tmp_path / "none")) == "False\n"
    for name in ("report.html", "scores.csv", "predictions.csv", "table3.tex", "means.pdf"):
        assert (tmp_path / name).read_bytes() == (finished / name).read_bytes()


@pytest.mark.parametrize("fate", ["missing", "damaged"])
def test_a_hole_is_shown_and_never_averaged_over(finished, tmp_path, fate):
    out = shutil.copytree(finished, tmp_path / "out")
    record = out / "records" / f"{write_report(out).results[0].arm.jobs[0][2]}.json"
    record.unlink() if fate == "missing" else record.write_text(record.read_text().replace('"seed": 0', '"seed": 7'))
    assert not write_report(out).complete
    svm = rows_of(out / "scores.csv")[0]
    assert svm["score"] == svm["pooled"] == svm["difference"] == "" and "1 of 4 jobs" in svm["differs_from_paper"]
    assert ("not run yet" if fate == "missing" else "is damaged") in (out / "report.html").read_text()


def test_a_record_of_a_newer_format_is_named_and_left(finished, tmp_path):
    out = shutil.copytree(finished, tmp_path / "out")
    record = next((out / "records").iterdir())
    record.write_text(record.read_text().replace('"format": 1', '"format": 99'))
    with pytest.raises(InputError, match=rf"{record.name} has format 99.*upgrade"):
        write_report(out)


@pytest.mark.parametrize("identity", ["synthetic", "unknown", "differs"])
def test_only_the_published_corpus_is_compared(demo, tmp_path, identity):
    scores = ser_repro.evaluate(replace(demo, name="emodb", identity=identity), SVM, out=tmp_path, folds=[1]).scores
    assert scores["published"].isna().all() and scores["score"].notna().all()


def test_users_text_stays_text(demo, tmp_path):
    label, speaker = r"=1+1 <script>$\frac{$ 100% a_b", "<b>@x"
    clips = [replace(c, label=label, speaker=speaker) if c.label == "anger" else c for c in demo.clips]
    clips = [replace(c, label="caf\udce9") if c.label == "neutral" else c for c in clips]
    corpus = replace(demo, name="<i>&\udce9", identity="unknown", clips=tuple(clips))
    ser_repro.evaluate(corpus, SVM, out=tmp_path, split="cv5", folds=[1])
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;" in page and not any(tag in page for tag in ("<script>", "<b>@x", "<i>"))
    assert f"'{label}" in {row["label"] for row in rows_of(tmp_path / "predictions.csv")}
    assert rb"\textbackslash{}frac\{\$ 100\% a\_b & $-$1.50 \\" in Table(["a", "b"], [[label, -1.5]]).latex()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("run", ["table3-emodb", "selection-emodb"])
def test_latex_tables_compile_and_stay_on_the_page(run, tmp_path):
    write_report(shutil.copytree(ROOT / "results" / run, tmp_path / run))
    (table,) = (tmp_path / run).glob("*.tex")
    odd = Table(["[a] *b long heading"], [["\\frac{$ 100% a_b"], ["[Ärger]"], ["*<^~|#&"]])
    page = rb"\documentclass{article}\usepackage{booktabs}\textwidth=17cm\parindent=0pt"
    page += rb"\begin{document}%s\par %s\end{document}"
    (tmp_path / "page.tex").write_bytes(page % (table.read_bytes(), odd.latex()))
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "page"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0 and rb"Overfull \hbox" not in done.stdout, done.stdout


def test_latex_has_rules_marks_and_notes_and_forms_no_ligatures():
    table = Table(["arm", "UA"], [["a--b", Best(2)], ["c", Below(1)]], notes=["† is 5% lower"])
    lines = table.latex().decode().splitlines()
    rows = lines[lines.index(r"\midrule") + 1 : lines.index(r"\bottomrule")]
    assert rows == [r"a-{}-b & \textbf{2.00} \\", r"c & 1.00\rlap{\textsuperscript{\dag}} \\"]
    assert r"\dag{} is 5\% lower" in lines[-2]


def test_figures_are_a_column_wide_at_300_dpi_without_type_3_fonts(finished):
    from matplotlib.image import imread

    for figure in (each for each in EXPERIMENT.figures if not each.is_table):
        assert imread(finished / f"{figure.name}.png").shape[1] == 1020
        pdf = (finished / f"{figure.name}.pdf").read_bytes()
        assert b"/Type3" not in pdf and b"/FontFile2" in pdf


def test_the_page_opens_with_its_finding_and_says_a_shared_departure_once(finished):
    report = write_report(finished)
    page = report.path.read_text()
    assert page.index("scores UA") < page.index("<img") < page.index("<h2>")
    assert page.count("<b>All arms</b>: 2 of 4 folds") == 1
    assert "srcdoc" in report._repr_html_() and "<h1>" not in report._repr_html_()


def test_a_leaking_arm_and_one_that_learned_nothing_say_so(demo, tmp_path):
    method = LightGBM(feature_set="IS09", keep=10, rounds=3)
    arms = [
        Arm("clean", method),
        Arm("pooled", method, before=LightGBM.ranked_over),
        Arm("dead", Tiny(learning_rate=1e4)),
    ]
    figures = [Figure("top", "top features", "Top", ["clean"])]
    experiment = Experiment(name="leak", title="Leak", arms=arms, split="cv5", figures=figures)
    clean, pooled, dead = ser_repro.run(experiment, demo, out=tmp_path, folds=[1, 2]).results
    first, second = ([job.record["details"]["top features"] for job in result.jobs] for result in (clean, pooled))
    assert first[0] != first[1] and second[0] == second[1]
    assert pooled.label == "pooled (leaking)" and "leaking" not in str(clean.departures)
    assert rows_of(tmp_path / "top.csv")[0]["feature"] in first[0] + first[1]
    assert dead.one_label_jobs and "dead predicts a single label" in (tmp_path / "report.html").read_text()


def test_each_published_number_stands_once_and_names_a_real_arm():
    places = [(row.paper, row.corpus, row.arm, row.metric) for row in published() if row.arm]
    assert len(places) == len(set(places))
    experiments = [find_experiment(name) for name in scripts()]
    assert [experiment.name for experiment in experiments] == list(scripts())
    arms = {(each.paper, arm.name): arm.method for each in experiments for arm in each.all_arms()}
    assert {(paper, arm) for paper, _, arm, _ in places} <= set(arms)
    assert all(method == METHODS[name]() for (_, name), method in arms.items() if name in METHODS)

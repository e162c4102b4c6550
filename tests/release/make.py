"""Write `stored/` with release 0.1.0 (commit 6476196). No later version may run this.

Copy this folder into a checkout of that commit, and run `python -m tests.release.make` there.
"""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np

import ser_repro
from ser_repro import methods, models
from ser_repro.runs import Arm, Better, Experiment, Figure
from tests.release import hollow, inputs

STORED = Path(__file__).parent / "stored"
QUICK = {"epochs": 1, "weights": "none", "precision": "float32", "epoch_choice": "last", "augment": "none"}
STREAMS = {"units": 8, "pooling": "last"}
ATTENTION = {"heads": 2, "head_size": 4}
# Each method's builder, the settings that both take, and those of the method and of the builder alone.
NETWORKS = {
    "alexnet": ("AlexNet", {}, {"scaling": "min-max"}, {}),
    "msfcn": ("MSFCN", {"units": 16, "branch_pooling": "time"}, {"scaling": "band"}, {}),
    "pcrn": ("PCRN", STREAMS, {"scaling": "clip"}, {}),
    "mscrnn": ("MSCRNN", {"units": 8, "pooling": "mean", "merge": "concat"}, {}, {}),
    "mscrnn-sa": ("MSCRNNSA", STREAMS, {"single_head": "code"}, {"attention": "code"}),
    "mscrnn-a": ("MSCRNNA", STREAMS | {"heads": 2, "attention_size": 4}, {"level": "normalised"}, {}),
    "acrnn": ("ACRNN", {"conv_layers": 2}, {"frequency_pool": 4}, {"pool": [2, 4]}),
    "mha-crnn": ("MHACRNN", ATTENTION | {"attention_input": 1024}, {"crop": "all"}, {}),
    "mha-crnn-fusion": ("MHACRNNFusion", ATTENTION, {"feature_set": "IS09", "keep": 384}, {"functionals": 384}),
}


def keep(name, content):
    (STORED / f"{name}.json").write_text(json.dumps(content, indent=1) + "\n")


def job_keys(scratch):
    variants = {name: (name, "speaker", {}) for name in methods.METHODS}
    variants |= {f"svm {split}": ("svm", split, {}) for split in ("cv5", "holdout", "session")}
    variants |= {
        "mha-crnn cv5": ("mha-crnn", "cv5", {}),
        "svm changed": ("svm", "speaker", {"level": "normalised", "augment": "mix-wav", "feature_set": "IS09"}),
        "mscrnn-a with whisper": ("mscrnn-a", "speaker", {"whisper": "ENCODER"}),
    }
    arms = {}
    for name, (method, split, changes) in variants.items():
        settings = methods.METHODS[method]().settings() | changes
        if "precision" in settings:
            settings |= {"precision": "float32", "weights": "none"}
        if method == "whisper":
            settings["weights"] = "ENCODER"
        arms[name] = {"class": methods.METHODS[method].__name__, "split": split, "settings": settings}
    for arm in json.loads(inputs.plan_of(arms, scratch))["arms"]:
        arms[arm["name"]]["key"] = arm["jobs"][0][2]
    keep("keys", arms)


def run(corpus):
    arms = [
        Arm("svm", methods.Svm(feature_set="IS09")),
        Arm("trees", methods.LightGBM(feature_set="IS09", rounds=2)),
        Arm("network", methods.Msfcn(**QUICK | {"epochs": 2, "units": 8})),
    ]
    figures = [Figure("table", "scores", "Scores"), Figure("loss", "curves", "Loss", ["network"], "training loss")]
    claims = [Better("The SVM is best", "svm", ["trees"])]
    experiment = Experiment(name="pinned", title="Pinned", arms=arms, split="speaker", figures=figures, claims=claims)
    with tempfile.TemporaryDirectory() as out:
        assert ser_repro.run(experiment, corpus, out=out).complete
        shutil.copytree(Path(out, "records"), STORED / "run" / "records")
        for name in ("plan.json", "scores.csv", "predictions.csv"):
            shutil.copy(Path(out, name), STORED / "run")


def saved_models(corpus, encoder, scratch):
    chosen = {
        "svm": methods.Svm(feature_set="IS09", level="normalised"),
        "lightgbm": methods.LightGBM(feature_set="IS09", keep=20, rounds=2),
        "whisper": methods.Whisper(weights=str(encoder)),
    }
    for name, (_, shared, own, _) in NETWORKS.items():
        chosen[name] = methods.METHODS[name](**QUICK | shared | own)
    for name, method in chosen.items():
        model = ser_repro.train(corpus if name in NETWORKS else "demo", method, out=STORED / "models" / name)
        if name in ("svm", "whisper", "mscrnn-a"):
            model.export(STORED / "models" / f"{name}-export")
    for path in list(STORED.glob("models/*/network.*")):
        {".keras": hollow.hollow_keras, ".onnx": hollow.hollow_onnx}[path.suffix](path)
    folders = sorted((STORED / "models").iterdir())
    keep("probabilities", {f.name: inputs.probabilities_of(hollow.filled(f, scratch / f.name)) for f in folders})


def keras_files(encoder, scratch):
    files = {
        builder: {"file": f"models/{name}/network.keras.hollow", "options": {"classes": 4} | shared | own}
        for name, (builder, shared, _, own) in NETWORKS.items()
    }
    others = {"AlexNetBackbone": {"trunk": "torchvision"}, "VGGishBackbone": {}, "WhisperEncoder": None}
    for builder, options in others.items():
        model = getattr(models, builder)(weights=encoder if options is None else None, **options or {})
        model.save(STORED / f"{builder}.keras")
        hollow.hollow_keras(STORED / f"{builder}.keras")
        files[builder] = {"file": f"{builder}.keras.hollow", "options": options}
    for entry in files.values():
        hollow.fill_keras(STORED / entry["file"], scratch / "filled.keras")
        model = keras.saving.load_model(scratch / "filled.keras", compile=False)
        entry["outputs"] = np.ravel(keras.tree.flatten(model(inputs.batch_for(model)))[-1])[-16:].tolist()
    keep("builders", files)


if __name__ == "__main__":
    STORED.mkdir()
    demo = ser_repro.load_corpus("demo")
    small = replace(demo, clips=demo.clips[::8])
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        job_keys(scratch)
        run(small)
        (scratch / "filled").mkdir()
        saved_models(small, scratch / "whisper", scratch / "filled")
        keras_files(scratch / "whisper", scratch)

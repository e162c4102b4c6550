"""The command line's grammar. Option names are the fields of `ser_repro.runs.Options`."""

import argparse
from typing import Any, NoReturn

from ser_repro import __version__
from ser_repro.errors import InputError

DATA = "a corpus folder, a manifest, a folder with one subfolder per label, 'emodb' (downloads it) or 'demo'"


class Parser(argparse.ArgumentParser):
    """Leaves out what was not given, so that each default is stated once, and fails in one line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(argument_default=argparse.SUPPRESS, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


class _Settings(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, text: Any, option: str | None = None) -> None:
        name, equals, value = text.partition("=")
        if not equals:
            parser.error(f"--set takes NAME=VALUE; got {text!r}")
        namespace.set = getattr(namespace, "set", {}) | {name.strip().replace("-", "_"): value.strip()}


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def numbers(text: str) -> list[int]:
    return [int(name) for name in names(text)]


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--speaker-regex", metavar="REGEX", help="take each speaker from the file's path")
    parser.add_argument("--subset", metavar="NAME", help="another part of IEMOCAP, such as improvised or unmerged")


def _add_training_options(parser: Parser) -> None:
    add = parser.add_argument
    add("--epochs", type=int, metavar="N", help="default: the paper's")
    add("--weights", metavar="PATH|none", help="starting weights; default: download the paper's")
    add("--precision", choices=["auto", "float32", "bfloat16"], help="of training; default: auto")
    add("--set", action=_Settings, metavar="NAME=VALUE", help="change a setting of the method; may be repeated")
    add("--checkpoint-seconds", type=float, metavar="S", help="how often a training is saved; default: 120")
    add("--skip-unreadable", action="store_true", help="leave out files that cannot be read")
    add_corpus_options(parser)


def _add_run_options(parser: Parser) -> None:
    add = parser.add_argument
    add("--out", metavar="DIR", help="where records and the report go; default: a folder in ./out")
    add("--split", choices=["speaker", "session", "given", "cv5", "holdout"], help="'given' is the corpus's own folds")
    add("--folds", type=numbers, metavar="1,2", help="only these folds, counted from 1")
    add("--seeds", type=int, metavar="N", help="repeat each fold; default: 1")
    _add_training_options(parser)
    add("--workers", type=int, metavar="N", help="worker processes: one per GPU, or sharing the cores")
    add("--scheduler", metavar="ADDRESS", help="run the jobs on a Dask cluster")
    add("--keep-models", action="store_true", help="save each job's model in DIR/models")
    add("--overwrite", action="store_true", help="write into a folder that holds other files")
    add("--dry-run", action="store_true", help="list the jobs, the device and what is done; train nothing")


def _add_experiment_options(parser: Parser) -> None:
    parser.add_argument("--data", action="append", required=True, metavar="D", help=f"{DATA}; may be repeated")
    parser.add_argument("--only", type=names, metavar="fig8", help="run only what these figures or tables need")
    parser.add_argument("--arms", type=names, metavar="a,b", help="run only these arms")
    _add_run_options(parser)


def script_parser(title: str) -> Parser:
    parser = Parser(description=title)
    _add_experiment_options(parser)
    return parser


def command_parser() -> Parser:
    parser = Parser(
        prog="ser-repro", description="Reproduce two speech emotion recognition papers, or train on your own audio."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> Parser:
        return commands.add_parser(name, help=purpose, description=purpose)

    command("list", "show the experiments, methods and corpora")

    run = command("run", "run one section of a paper")
    run.add_argument("experiment", metavar="EXPERIMENT", help="a name from 'list', or a script's path")
    _add_experiment_options(run)

    command("report", "redraw a report from its records").add_argument("folder", metavar="DIR")

    inspect = command("inspect", "show what a corpus holds, and what is wrong with it")
    inspect.add_argument("data", metavar="D", help=DATA)
    add_corpus_options(inspect)

    evaluate = command("evaluate", "cross-validate a method on any data")
    train = command("train", "train a method on all of the data, and save it")
    for each in (evaluate, train):
        each.add_argument("data", metavar="D", help=DATA)
        each.add_argument("--method", default="whisper", metavar="M", help="a name from 'list'; default: whisper")
    evaluate.add_argument("--test", metavar="OTHER", help="train on D and score on this corpus, on their common labels")
    _add_run_options(evaluate)
    _add_training_options(train)

    predict = command("predict", "label recordings with a saved or exported model")
    export = command("export", "convert a saved model to ONNX")
    for each in (predict, export):
        each.add_argument("model", metavar="MODEL")
    predict.add_argument("sources", nargs="+", metavar="FILE_OR_FOLDER")
    predict.add_argument("--out", metavar="X.csv", help="default: standard output")
    predict.add_argument(
        "--timelines", metavar="DIR", help="for recordings over 40 s; default: X-timelines beside X.csv"
    )
    predict.add_argument("--overwrite", action="store_true", help="replace files that predict did not write")
    for each in (train, export):
        each.add_argument("--out", required=True, metavar="DIR", help="a new or empty folder")
        each.add_argument("--overwrite", action="store_true", help="replace the model that is there")
    return parser

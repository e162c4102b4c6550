"""The command line's grammar. Option names are the fields of `ser_repro.runs.Options`."""

import argparse
from typing import Any, NoReturn

from ser_repro import __version__
from ser_repro.errors import InputError

DATA = "a corpus folder, a manifest, a folder with one subfolder per label, 'emodb' (downloads it) or 'demo'"


class _Once(argparse.Action):
    """A second value would replace the first in silence, so it is refused."""

    def __call__(self, parser: Any, namespace: Any, value: Any, option: str | None = None) -> None:
        if getattr(namespace, self.dest, self.default) not in (self.default, value):
            parser.error(f"{option} was given twice; pass it once")
        setattr(namespace, self.dest, value)


class _Pairs(argparse.Action):
    """NAME=VALUE, gathered into a dict. `const` is what separates several pairs in one argument, if anything does."""

    def __call__(self, parser: Any, namespace: Any, text: Any, option: str | None = None) -> None:
        pairs = vars(namespace).setdefault(self.dest, {})
        for pair in text.split(self.const) if self.const else [text]:
            name, equals, value = (part.strip() for part in pair.partition("="))
            name = name.replace("-", "_")
            if not equals:
                parser.error(f"{option} takes NAME=VALUE; got {pair!r}")
            if pairs.setdefault(name, value) != value:
                parser.error(f"{option} {name} was given twice; pass it once")


class Parser(argparse.ArgumentParser):
    """Leaves out what was not given, so that each default is stated once, and fails in one line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(argument_default=argparse.SUPPRESS, allow_abbrev=False, **options)
        self.register("action", None, _Once)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def numbers(text: str) -> list[int]:
    return [int(name) for name in names(text)]


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--columns", action=_Pairs, const=",", metavar="label=mood,file=name", help="a table's own headings")
    add("--label-level", type=int, metavar="N", help="which folders are the labels: 1 is just below D, -1 the last")
    add("--speaker-regex", metavar="REGEX", help="take each speaker from the file's path")
    add("--subset", metavar="NAME", help="another part of IEMOCAP, such as improvised or unmerged")


def _add_options_of_any_training(parser: Parser) -> None:
    add = parser.add_argument
    add("--weights", action="append", metavar="PATH|none", help="starting weights; default: download the paper's")
    add("--precision", choices=["auto", "float32", "bfloat16", "float16"], help="of training; default: auto")
    add("--checkpoint-seconds", type=float, metavar="S", help="how often a training is saved; default: 120")
    add("--checkpoint-dir", metavar="DIR", help="where it is saved; default: the cache")
    add("--skip-unreadable", action="store_true", help="leave out files that cannot be read")
    add_corpus_options(parser)


def _add_training_options(parser: Parser) -> None:
    add = parser.add_argument
    add("--epochs", type=int, metavar="N", help="default: the paper's")
    add("--set", action=_Pairs, metavar="NAME=VALUE", help="change a setting of the method; may be repeated")
    add("--loss", metavar="NAME", help="a Keras loss on class numbers and probabilities")
    add("--optimizer", metavar="NAME", help="a Keras optimiser, such as adamw")
    add("--class-weight", choices=["balanced"], help="give each class the same weight in a network's loss")
    _add_options_of_any_training(parser)


def _add_job_options(parser: Parser) -> None:
    add = parser.add_argument
    add("--out", metavar="DIR", help="where records and the report go; default: a folder in ./out")
    add("--seeds", type=int, metavar="N", help="repeat each fold; default: 1")
    add("--workers", type=int, metavar="N", help="worker processes: one per GPU, or sharing the cores")
    add("--scheduler", metavar="ADDRESS", help="run the jobs on a Dask cluster")
    add("--keep-models", action="store_true", help="save each job's model in DIR/models")
    add("--overwrite", action="store_true", help="write into a folder that holds other files")
    add("--dry-run", action="store_true", help="list the jobs, the device and what is done; train nothing")


def _add_run_options(parser: Parser) -> None:
    add = parser.add_argument
    add("--split", choices=["speaker", "session", "given", "cv5", "holdout"], help="'given' is the corpus's own folds")
    add("--folds", type=numbers, action="extend", metavar="1,2", help="only these folds, counted from 1")
    add("--baseline", action="append", metavar="DIR", help="add the finished arms of another output folder")
    _add_training_options(parser)
    _add_job_options(parser)


def _add_data_option(parser: Parser) -> None:
    parser.add_argument("--data", action="append", required=True, metavar="D", help=f"{DATA}; may be repeated")


def _add_experiment_options(parser: Parser) -> None:
    _add_data_option(parser)
    parser.add_argument("--only", type=names, action="extend", metavar="fig8", help="run only what these figures need")
    parser.add_argument("--arms", type=names, action="extend", metavar="a,b", help="run only these arms")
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

    reproduce = command("reproduce", "run every section of both papers at their settings, after saying what it costs")
    _add_data_option(reproduce)
    _add_options_of_any_training(reproduce)
    _add_job_options(reproduce)

    command("report", "redraw a report from its records").add_argument("folder", metavar="DIR")

    inspect = command("inspect", "show what a corpus holds, and what is wrong with it")
    inspect.add_argument("data", metavar="D", help=DATA)
    add_corpus_options(inspect)

    evaluate = command("evaluate", "score methods on any data, and compare them")
    train = command("train", "train a method on all of the data, and save it")
    for each in (evaluate, train):
        each.add_argument("data", nargs="+", metavar="D", help=f"{DATA}; several are joined")
    method = "a name from 'list'; default: whisper"
    train.add_argument("--method", metavar="M", help=method)
    evaluate.add_argument("--method", type=names, action="extend", metavar="M", help=f"{method}; may be repeated")
    evaluate.add_argument("--test", action="append", metavar="OTHER", help="train on D, and score on this corpus")
    _add_run_options(evaluate)
    _add_training_options(train)

    predict = command("predict", "label recordings with a saved or exported model")
    export = command("export", "convert a saved model to ONNX")
    for each in (predict, export):
        each.add_argument("model", metavar="MODEL")
    predict.add_argument("sources", nargs="+", metavar="FILE_OR_FOLDER")
    predict.add_argument("--out", metavar="X.csv", help="default: standard output")
    predict.add_argument(
        "--timelines", metavar="DIR", help="write one for every recording here; default: for long ones, beside X.csv"
    )
    predict.add_argument("--overwrite", action="store_true", help="replace files that are not as predict wrote them")
    for each in (train, export):
        each.add_argument("--out", required=True, metavar="DIR", help="a new or empty folder")
        each.add_argument("--overwrite", action="store_true", help="replace the model that is there")
    return parser

"""Extract the features of a corpus beforehand, say for a cluster whose nodes are offline."""

from ser_repro.cli import exit_with
from ser_repro.cli.arguments import DATA, Parser, add_corpus_options, names
from ser_repro.cli.terminal import progress_bars
from ser_repro.corpora import load_corpus
from ser_repro.methods import method_class
from ser_repro.storage import cache_dir


def main() -> int:
    parser = Parser(description=__doc__)
    parser.add_argument("source", metavar="D", help=DATA)
    parser.add_argument("--methods", type=names, required=True, metavar="a,b", help="whose features to extract")
    parser.add_argument("--for-use", action="store_true", help="for evaluate and train, and not for run")
    parser.add_argument("--skip-unreadable", action="store_true", help="leave out files that cannot be read")
    add_corpus_options(parser)
    arguments = vars(parser.parse_args())
    methods = [method_class(name)() for name in arguments.pop("methods")]
    if arguments.pop("for_use", False):
        methods = [method.for_use() for method in methods]
    with progress_bars():
        corpus = load_corpus(**arguments)
        for method in methods:
            method.fill_cache(corpus.clips)
    print(f"The features of {len(corpus.clips)} clips are in {cache_dir()}")
    return 0


if __name__ == "__main__":
    exit_with(main)

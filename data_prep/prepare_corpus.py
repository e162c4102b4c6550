"""Fetch or check a corpus, and write its manifest. Without a corpus, say where each one is obtained."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ser_repro.cli import exit_with
from ser_repro.cli.arguments import DATA, Parser, add_corpus_options
from ser_repro.cli.terminal import progress_bars
from ser_repro.corpora import KNOWN_CORPORA, WHERE_TO_OBTAIN, inspect_corpus, load_corpus, write_manifest
from ser_repro.errors import InputError


def prepare(
    data: str, out: Path | None = None, *, force: bool = False, skip_unreadable: bool = False, **options: Any
) -> int:
    """Print what the corpus holds and write its manifest. Returns 1 if it has bad files that were not waived."""
    if out and out.suffix.lower() != ".csv":
        raise InputError(f"--out names the manifest and must end in .csv, unlike {out}")
    if out and out.exists() and not force:
        raise InputError(f"{out} exists; --force replaces it")
    with progress_bars():
        inspection = inspect_corpus(data, **options)
    print(inspection.text())
    if out:
        corpus = load_corpus(data, skip_unreadable=skip_unreadable, **options)
        write_manifest(corpus, out)
        print(f"\nWrote {len(corpus.clips)} clips to {out}")
    return int(bool(inspection.unreadable) and not skip_unreadable)


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(description=__doc__)
    parser.add_argument("data", nargs="?", metavar="D", help=DATA)
    parser.add_argument("--out", type=Path, metavar="FILE.csv", help="write the manifest here")
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")
    parser.add_argument("--skip-unreadable", action="store_true", help="leave bad files out of the manifest")
    add_corpus_options(parser)
    arguments = vars(parser.parse_args(argv))
    if "data" in arguments:
        return prepare(**arguments)
    if "out" in arguments:
        parser.error("--out needs a corpus to list")
    for name, source in WHERE_TO_OBTAIN.items():
        print(f"{name:<9}{KNOWN_CORPORA[name]}\n{'':<9}{source}")
    return 0


if __name__ == "__main__":
    exit_with(main)

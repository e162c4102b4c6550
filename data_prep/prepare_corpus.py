"""Fetch or check a corpus, and write its manifest. Without a corpus, say where each one is obtained.

python data_prep/prepare_corpus.py emodb
python data_prep/prepare_corpus.py IEMOCAP_full_release --subset improvised --out improvised.csv
"""

import argparse
import sys
from pathlib import Path

from ser_repro.cli.terminal import progress_bars
from ser_repro.corpora import KNOWN_CORPORA, WHERE_TO_OBTAIN, inspect_corpus, load_corpus, write_manifest
from ser_repro.errors import InputError


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="?", help="a corpus's folder, label folders, a manifest, emodb or demo")
    parser.add_argument("--out", type=Path, metavar="FILE.csv", help="write the manifest here")
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")
    parser.add_argument("--subset", help="for IEMOCAP: improvised, scripted, unmerged or all")
    parser.add_argument("--speaker-regex", metavar="REGEX", help="take speakers from the file names")
    parser.add_argument("--skip-unreadable", action="store_true", help="leave bad files out of the manifest")
    arguments = parser.parse_args(argv)
    if arguments.out and arguments.data is None:
        parser.error("--out needs a corpus to list")
    return arguments


def prepare(arguments: argparse.Namespace) -> int:
    """Print what the corpus holds and write its manifest. Returns 1 if it has bad files that were not waived."""
    out, options = arguments.out, {"speaker_regex": arguments.speaker_regex, "subset": arguments.subset}
    if out and out.suffix.lower() != ".csv":
        raise InputError(f"--out names the manifest and must end in .csv, unlike {out}")
    if out and out.exists() and not arguments.force:
        raise InputError(f"{out} exists; --force replaces it")
    with progress_bars():
        inspection = inspect_corpus(arguments.data, **options)
    print(inspection.text())
    if out:
        corpus = load_corpus(arguments.data, skip_unreadable=arguments.skip_unreadable, **options)
        write_manifest(corpus, out)
        print(f"\nWrote {len(corpus.clips)} clips to {out}")
    return int(bool(inspection.unreadable) and not arguments.skip_unreadable)


def main(argv: list[str] | None = None) -> int:
    arguments = parse_arguments(argv)
    if arguments.data is None:
        for name, source in WHERE_TO_OBTAIN.items():
            print(f"{name:<9}{KNOWN_CORPORA[name]}\n{'':<9}{source}")
        return 0
    try:
        return prepare(arguments)
    except InputError as error:
        print(error, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())

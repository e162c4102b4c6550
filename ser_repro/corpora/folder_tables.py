"""The tables that lie beside a folder's audio. One that may hold labels is read or refused, never passed over."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from ser_repro.corpora.columns import Columns, columns_of
from ser_repro.corpora.labels import canonical_label
from ser_repro.corpora.layout import Entry, Listing, some
from ser_repro.corpora.manifest import OWN_NAMES, read_manifests
from ser_repro.errors import InputError

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson", ".parquet")
OTHER_SUFFIXES = (".json", ".txt", ".xls", ".ods")  # Such a file counts as a table only under one of `NAMES`.
NAMES = (*OWN_NAMES, "labels", "annotations")


def tables_in(folders: Iterable[Path]) -> list[Path]:
    """The tables in these folders. Hidden files and Excel's lock files are none."""
    found = []
    for folder in folders:
        for name in os.listdir(folder):  # noqa: PTH208 (a Path for each audio file would take long)
            stem, dot, suffix = name.lower().rpartition(".")
            is_table = dot + suffix in SUFFIXES or (dot + suffix in OTHER_SUFFIXES and stem in NAMES)
            if is_table and not name.startswith((".", "~$")) and (folder / name).is_file():
                found.append(folder / name)
    return sorted(found)


class FolderTables:
    """The tables in a folder, and in each of its subfolders that has audio below it."""

    def __init__(self, root: Path, files: Sequence[Path], columns: Columns) -> None:
        self.root, self.files, self.columns = root, files, columns
        homes = {file.parts[len(root.parts) : -1] for file in files}
        folders = {root.joinpath(*home[:depth]) for home in homes for depth in range(len(home) + 1)}
        found = {table: columns_of(table, columns) for table in tables_in(folders)}
        self.with_labels = [table for table in found if {"file", "label"} <= found[table]]
        self.with_files = [table for table in found if "file" in found[table]]
        self.named = [table for table in found if table.stem.lower() in NAMES]

    def only_repeat(self, entries: Sequence[Entry]) -> bool:
        """Whether the tables say nothing but what a published corpus's file names say."""
        if set(self.named) & set(self.with_files) - set(self.with_labels):
            return False
        published = {entry.path: entry for entry in entries}
        return all(
            canonical_label(row.label) == entry.label and not row.span and (row.fold or entry.fold) == entry.fold
            for table in self.with_labels
            for row in read_manifests([table], self.root, self.columns).entries
            if (entry := published.get(row.path))
        )

    def read(self) -> Listing | None:
        """What the tables list, or None if none of them is about the audio."""
        own = next(filter(None, ([t for t in self.with_labels if t.stem.lower() == name] for name in OWN_NAMES)), [])
        tables = [table for table in own if table.parent == self.root] or own or self.with_labels
        if not tables:
            self.refuse(self.with_files or self.named)
            return None
        if tables[0].parent != self.root:  # One of several `metadata.csv` must not drop out.
            self.refuse([table for table in self.named if table.stem == tables[0].stem and table not in tables])
        listing = read_manifests(tables, self.root, self.columns)
        listed = {entry.path for entry in listing.entries}
        unlisted = [file.relative_to(self.root).as_posix() for file in self.files if file not in listed]
        if unlisted and not own:
            raise InputError(
                f"{self._names(tables)} in {self.root} does not list {some(unlisted)}: give that table as the data, "
                "or pass --label-level N to take the labels from folders (N=0: from a published corpus's file names)"
            )
        listing.skipped += [f"{file}: is not in {self._names(tables)}" for file in unlisted]
        return listing

    def refuse(self, tables: Sequence[Path]) -> None:
        """Refuse the folder if there are such tables, whose labels cannot be told."""
        if tables:
            raise InputError(
                f"{self._names(tables)} in {self.root} may hold the labels: give that table as the data, with "
                "--columns file=HEADING,label=HEADING if need be, or pass --label-level N to take the labels from "
                "folders (N=0: from a published corpus's file names)"
            )

    def _names(self, tables: Sequence[Path]) -> str:
        return some([table.relative_to(self.root).as_posix() for table in tables])

"""Packaging. Dependencies are listed once, in requirements.txt."""

from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent
# The scripts ship inside the package, so that `ser-repro run` executes the very files of a checkout.
SCRIPTS = {"ser_repro._experiments": "experiments", "ser_repro._data_prep": "data_prep"}

setup(
    packages=[*find_packages(include=["ser_repro*"]), *SCRIPTS],
    package_dir=SCRIPTS,
    package_data={"": ["*.csv", "*.html", "*.json", "py.typed"]},
    install_requires=(HERE / "requirements.txt").read_text(encoding="utf-8").splitlines(),
)

"""`python -m ser_repro` is `ser-repro`."""

from ser_repro.cli import main

main()

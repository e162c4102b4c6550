"""From an experiment and its data to a plan, jobs and their records."""

from ser_repro.runs.experiment import Arm, Better, Converges, Experiment, Figure
from ser_repro.runs.options import Options

__all__ = ["Arm", "Better", "Converges", "Experiment", "Figure", "Options"]

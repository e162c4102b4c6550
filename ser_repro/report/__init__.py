"""The report: a pure function of the plan and the records. It needs no audio and no Keras."""

from ser_repro.report.writing import Report, write_report

__all__ = ["Report", "write_report"]

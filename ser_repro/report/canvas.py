"""The look of every plot, and its files. No global Matplotlib state is changed."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

COLUMN_INCHES = 3.4  # of a journal or a conference paper in two columns
DPI = 300
# Told apart by colour-blind readers too. The fourth is red, as MSCRNN-A is in its paper.
COLOURS = ("#0072B2", "#009E73", "#E69F00", "#D55E00", "#CC79A7", "#56B4E9", "#666666", "#000000")
WIDER_FONTS = ("Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei", "WenQuanYi Zen Hei", "Arial Unicode MS")


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def printable(text: str) -> str:
    """A name from a file system may hold bytes that are no characters, and Matplotlib refuses those."""
    return text.encode(errors="backslashreplace").decode()


@contextmanager
def canvas(rows: int, columns: int, width: float, height: float) -> Iterator[tuple[Any, Any]]:
    """A figure and its grid of axes, each so many inches in size."""
    from matplotlib import font_manager, rc_context
    from matplotlib.figure import Figure

    installed = {font.name for font in font_manager.fontManager.ttflist}
    style: Any = {
        "font.family": ["DejaVu Sans", *(name for name in WIDER_FONTS if name in installed)],
        "font.size": 7,
        "axes.titlesize": 7.5,
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "lines.linewidth": 1.1,
        "lines.markersize": 4,
        "legend.frameon": False,
        "pdf.fonttype": 42,  # TrueType; publishers refuse the default, Type 3
        "text.parse_math": False,  # a label with $ in it is text
    }
    with rc_context(style), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # glyphs that no installed font has
        figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
        yield figure, figure.subplots(rows, columns, squeeze=False)


def rendered(figure: Any, suffix: str) -> bytes:
    """The file's bytes, the same for the same records."""
    from matplotlib.text import Text

    for text in figure.findobj(Text):
        text.set_text(printable(text.get_text()))
    file = io.BytesIO()
    figure.savefig(file, format=suffix, dpi=DPI, metadata={"CreationDate": None} if suffix == "pdf" else None)
    figure.set_layout_engine("none")  # the next format keeps this layout
    return file.getvalue()

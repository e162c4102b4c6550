"""openSMILE's functional sets. Changed settings are written as overrides that include the installed files."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np

from ser_repro.audio import FULL_SCALE, RATE
from ser_repro.errors import InputError
from ser_repro.features.cache import FrontEnd

FeatureSet = Literal["IS09", "IS10", "IS13", "emobase", "ComParE"]
Framing = Literal["stock", "25ms", "all-25ms"]
MIN_SAMPLES = RATE // 10  # shorter input makes every functional NaN

# Per set: its configuration, its spectral framer and its pitch framer.
_SETS: dict[str, tuple[str, str, str | None]] = {
    "IS09": (r"\{ROOT/is09-13/IS09_emotion.conf}", "is09_fr1", None),
    "IS13": (r"\{ROOT/is09-13/IS13_ComParE.conf}", "is13_frame25", "is13_frame60"),
    "emobase": (r"\{ROOT/emobase/emobase.conf}", "fr25", "fr40"),
    "ComParE": (r"\{ROOT/compare/ComParE_2016.conf}", "is13_frame25", "is13_frame60"),
    # The package's own IS10 is the "compat" variant. IS10_paraling proper ships only as its two cores.
    "IS10": (
        r"""[componentInstances:cComponentManager]
instance[dataMemory].type=cDataMemory
\{\cm[source{?}:source]}
\{ROOT/is09-13/IS10_paraling_core.lld.conf.inc}
\{ROOT/is09-13/IS10_paraling_core.func.conf.inc}
[componentInstances:cComponentManager]
instance[joined].type=cVectorConcat
[joined:cVectorConcat]
reader.dmLevel=is10_funct;is10_functNz;is10_functOnsets
writer.dmLevel=func
includeSingleElementFields=1
\{\cm[sink{?}:sink]}""",
        "is10_fr25",
        "is10_fr40",
    ),
}


def _ascii_folder() -> tempfile.TemporaryDirectory[str]:
    """A temporary folder whose path is ASCII, as openSMILE takes no other. A user's own may lie below their name."""
    for parent in filter(None, (tempfile.gettempdir(), os.environ.get("PUBLIC"), "/tmp")):
        if os.path.realpath(parent).isascii() and os.access(parent, os.W_OK):
            return tempfile.TemporaryDirectory(prefix="ser_repro-", dir=parent)
    raise InputError("openSMILE needs a temporary folder whose path is plain ASCII; set TMPDIR to one.")


@cache
def _extractor(feature_set: FeatureSet, framing: Framing) -> tuple[Any, tempfile.TemporaryDirectory[str]]:
    """A `Smile` and the folder of its configuration, which it reads again on every call."""
    import opensmile

    folder = _ascii_folder()
    root = Path(opensmile.__file__).resolve().parent / "core" / "config"
    if not str(root).isascii():
        root = shutil.copytree(root, Path(folder.name, "config"))

    class Smile(opensmile.Smile):
        default_config_root = str(root)

    text, spectral, pitch = _SETS[feature_set]
    text = text.replace("ROOT", root.as_posix())
    shortened = {"stock": (None,), "25ms": (spectral,), "all-25ms": (spectral, pitch)}[framing]
    text += "".join(f"\n[{framer}:cFramer]\nframeSize=0.025" for framer in shortened if framer)
    config = Path(folder.name) / f"{feature_set}.conf"
    config.write_text(text + "\n", encoding="utf-8")
    return Smile(str(config), "func"), folder


@dataclass(frozen=True)
class Functionals(FrontEnd):
    """One vector per clip: IS09 384, IS10 1582, IS13 and ComParE 6373, emobase 988.

    `framing="25ms"` sets the spectral frames to 25 ms and leaves the pitch frames. `"all-25ms"` shortens those too,
    which is the Mix-wav paper to the letter and loses the pitch of most male voices.
    """

    feature_set: FeatureSet = "ComParE"
    framing: Framing = "stock"
    spread: ClassVar[Literal["processes"]] = "processes"

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        # openSMILE casts to 16 bits and wraps at full scale.
        samples = np.clip(np.pad(samples, (0, max(0, MIN_SAMPLES - len(samples)))), -1, FULL_SCALE)
        values = _extractor(self.feature_set, self.framing)[0](samples.astype(np.float32), RATE).ravel()
        if not np.isfinite(values).all():
            raise ArithmeticError(f"openSMILE gave values that are not finite for {self.feature_set}")
        return np.asarray(values, np.float32)

    @property
    def names(self) -> list[str]:
        """openSMILE's name for each value."""
        return list(_extractor(self.feature_set, self.framing)[0].feature_names)

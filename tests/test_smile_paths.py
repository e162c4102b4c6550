import importlib.util
import json
import os
import shutil

from audio_files import SPEECH, write

from ser_repro import audio
from ser_repro.features.smile import Functionals
from tests.helpers import ROOT, python


def test_opensmile_works_where_no_path_is_ascii(tmp_path):
    home = tmp_path / "José 李"
    shutil.copytree(importlib.util.find_spec("opensmile").submodule_search_locations[0], home / "opensmile")
    clip = write(home / "a.wav", SPEECH)
    code = (
        "import sys, opensmile; from ser_repro import audio; from ser_repro.features.smile import Functionals\n"
        "assert not opensmile.__file__.isascii()\n"
        "print(Functionals('IS10', '25ms')(audio.load(sys.argv[1])).tolist())"
    )
    found = python("-c", code, clip, TMPDIR=str(home), PYTHONPATH=f"{home}{os.pathsep}{ROOT}")
    assert json.loads(found) == Functionals("IS10", "25ms")(audio.load(clip)).tolist()

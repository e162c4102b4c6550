import re

import pytest
import soundfile

from tests.helpers import ROOT, python


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "CONTRIBUTING.md",
        "docs/commands.md",
        "docs/mixwav.md",
        "docs/own-models.md",
        "docs/own-recordings.md",
    ],
)
def test_the_examples_run(page, demo, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    soundfile.write(tmp_path / "clip.wav", demo.clips[0].samples(), 16_000)
    # The default method needs a download, which the tests of Whisper cover.
    code = "\n".join(blocks).replace('train("recordings"', 'train("demo", "svm", set={"feature_set": "IS09"}')
    code = code.replace('"emodb", convnet, baseline="results/table3-emodb"', '"demo", convnet, folds=[1], epochs=1')
    python("-c", f"import os; os.chdir({str(tmp_path)!r})\n{code}")


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "results" / "README.md"]:
        assert all((page.parent / src).exists() for src in re.findall(r'src="(.*?)"', page.read_text(encoding="utf-8")))
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], anchor

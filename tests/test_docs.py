import re
from pathlib import Path

import pytest
from footage import busy_scene

from trackwright.synthetic.sequence import write_sequence

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["README.md", "docs/tracking.md", "docs/training.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    scene, detections = busy_scene()
    write_sequence(scene, tmp_path / "labelled", detections, video=False)
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert examples
    exec("\n".join(["import trackwright as tw", *examples]), {})


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([^):#]+)[)#]", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"

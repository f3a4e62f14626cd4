import re
import shlex

from typer.testing import CliRunner

from trackwright.cli.main import app
from trackwright.pipeline import demo
from trackwright.synthetic.scene import SceneSettings, generate_scene


def test_the_demo_prints_good_scores_and_next_steps_that_work(tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "demo_scene", lambda: generate_scene(11, SceneSettings(seconds=3, frame_size=(480, 270))))
    result = CliRunner().invoke(app, ["demo", "-o", str(tmp_path / "my demo")], catch_exceptions=False)
    assert result.exit_code == 0
    header, figures = (line.split() for line in result.stdout.splitlines()[:2])
    assert float(figures[header.index("HOTA")]) > 55
    *commands, serving = re.findall(r"^  trackwright (.*)", result.stdout, re.MULTILINE)
    assert len(commands) >= 4
    assert shlex.split(serving) == ["review", str(tmp_path / "my demo")]
    for command in commands:
        assert CliRunner().invoke(app, shlex.split(command), catch_exceptions=False).exit_code == 0

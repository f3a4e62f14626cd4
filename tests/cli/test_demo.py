import re
import shlex

from events import small_event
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


def test_the_demo_of_several_cameras_finds_their_offsets_and_its_next_step_works(tmp_path, monkeypatch):
    monkeypatch.setattr("trackwright.scene.demo.demo_event", lambda: small_event()[1:])
    result = CliRunner().invoke(app, ["demo", "--scene", "-o", str(tmp_path / "my demo")], catch_exceptions=False)
    millis, metres = re.search(r"within (\d+) ms .* median of ([\d.]+) m", result.stdout).groups()
    assert int(millis) < 50
    assert float(metres) < 0.1
    assert (tmp_path / "my demo/top-down.png").exists()
    again, serving = map(shlex.split, re.findall(r"^  trackwright (.*)", result.stdout, re.MULTILINE))
    assert serving == ["scene", "view", str(tmp_path / "my demo/synced")]
    assert CliRunner().invoke(app, again, catch_exceptions=False).exit_code == 0

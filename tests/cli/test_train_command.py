import pytest
from networks import small_scene

import trackwright as tw
from trackwright.synthetic.sequence import write_sequence


def test_a_network_is_trained_and_then_tracks_in_every_way(run):
    pytest.importorskip("timm")
    write_sequence(small_scene(), "walk")
    brief = "--backbone test_resnet --from-scratch --pixels 15000 --head-steps 3 --steps 2"
    status, said = run(f"train walk --method tracktor -o net {brief}")
    assert status == 0 and "HOTA on held-out frames" in said
    for place, method in enumerate(["", "--method motdt:dhn", "--method builtin"]):
        assert run(f"track walk --model net -o {place}.txt {method}")[0] == 0
        assert tw.evaluate("walk/gt/gt.txt", f"{place}.txt").combined["MOTA"] > 30

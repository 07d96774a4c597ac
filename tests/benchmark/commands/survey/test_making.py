"""A survey needs neither targets nor scores."""

import json
import re
from base64 import b64decode
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from helpers import SMOKE, save, texture, write_experiment
from PIL import Image

pytestmark = pytest.mark.slow


def test_a_run_that_no_metric_could_score_is_surveyed(project, cli):
    """NIQE is not defined for pictures this small."""
    for scene in range(2):
        save(f"inputs/scene{scene}.png", texture(scene, 16, 16))
        save(f"rival/scene{scene}.png", texture(scene, 64, 64))
    Path("photos.yaml").write_text("{root: inputs, inputs: .}")
    rival = {"method": "external", "label": "Rival", "settings": {"predictions": "rival"}}
    write_experiment("bare.yaml", {"method": "bicubic"}, rival, data="photos.yaml")
    assert cli("run", "bare.yaml", *SMOKE[:-1]).code == 0
    made = cli("survey", "bare")
    assert made.code == 0, made.err

    (path,) = Path("runs/bare/surveys").glob("*/key.json")
    key, sheets = (
        json.loads(path.read_bytes()),
        re.findall(r'base64,([^"]+)', Path("survey/index.html").read_text("utf-8")),
    )
    assert key["about_rows"] == "Rival: predictions made elsewhere." and len(sheets) == 2
    for scene, sheet in zip(key["scenes"], sheets, strict=True):
        crops = np.hsplit(np.asarray(Image.open(BytesIO(b64decode(sheet)))), 2)
        assert np.array_equal(crops[scene["sheet"].index(1)], Image.open(f"rival/{scene['image']}.png"))

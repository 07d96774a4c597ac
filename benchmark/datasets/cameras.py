"""Cameras by name or by file, and a camera's file from its RAW pictures."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmark.terminal import say, working
from benchmark.yaml_files import read_yaml, shipped, validate
from zoomkit.errors import UserError, unknown
from zoomkit.imaging.files import stem
from zoomkit.imaging.metadata import read_header
from zoomkit.imaging.output.development import noise_profile
from zoomkit.imaging.raw import read_raw
from zoomkit.imaging.simulation.camera import Camera
from zoomkit.imaging.simulation.noise import measure_noise

_MOST_MEASURED = 40
# A reduced photograph is sharper than any sensor sees, and its bare mosaic would develop into false colour.
_TARGET_BLUR = 0.75
_NOISES = ("shot_noise", "read_noise", "row_noise")


def is_camera_file(reference: str) -> bool:
    return reference.lower().endswith((".yaml", ".yml"))


def known_camera(reference: str) -> str:
    if not is_camera_file(reference) and reference.lower() not in shipped("cameras"):
        raise ValueError(unknown("sensor", reference, shipped("cameras"))[:-1] + ", or give a camera's YAML file.")
    return reference if is_camera_file(reference) else reference.lower()


def camera_name(reference: str) -> str:
    return stem(Path(reference)) if is_camera_file(reference) else reference


def load_camera(reference: str, changes: Mapping[str, Any] | None = None) -> Camera:
    path, changes = Path(reference) if is_camera_file(reference) else shipped("cameras")[reference], changes or {}
    if not path.is_file():
        raise UserError(f"{path} does not exist: correct the camera's path.")
    values = {key: value for key, value in read_yaml(path).items() if key != "description"}
    values.setdefault("target_blur", _TARGET_BLUR)
    if "calibration" in values and not changes.keys().isdisjoint(_NOISES):
        if not changes.keys() >= set(_NOISES):
            raise UserError(
                f"{path.name} takes its noise from a calibration: change `calibration.gain`, or replace it by giving "
                f"all of {', '.join(_NOISES)}."
            )
        del values["calibration"]
    elif "calibration" in changes:
        values = {key: value for key, value in values.items() if key not in _NOISES}
    for key, value in changes.items():
        is_nested = isinstance(value, dict) and isinstance(values.get(key), dict)
        values[key] = values[key] | value if is_nested else value
    return validate(Camera, values, f"{path.name} or its changes" if changes else str(path))


def measure_camera(files: Sequence[Path]) -> dict[str, Any]:
    """What a camera's file says: its levels and colours, and the range of its pictures' noise."""
    names = Counter(read_header(file).camera for file in files)
    if len(names) > 1:
        raise UserError(f"these files are from several cameras ({', '.join(names)}): give those of one.")
    sensors, noises, sources = [], [], set()
    for file in working(files[:: len(files) // _MOST_MEASURED + 1], "measure"):
        picture, declared = read_raw(file), noise_profile(file)
        assert picture.sensor is not None
        sensors.append(picture.sensor)
        if noise := declared or measure_noise(picture.pixels):
            noises.append(noise)
            sources.add("its DNGs' NoiseProfile" if declared else "measured")
        else:
            say(f"{file.name} is too small, dark or bright to measure its noise.")
    if not noises:
        raise UserError("no noise could be measured: give well exposed pictures with some smooth areas.")
    sensor = sensors[0].model_dump(mode="json", exclude={"colour"})
    sensor["white_balance"] = np.median([own.white_balance for own in sensors], axis=0).round(4).tolist()
    sensor["matrix"] = np.round(sensor["matrix"], 4).tolist()
    shot, read = ([float(f"{end:.3g}") for end in (min(noise), max(noise))] for noise in zip(*noises, strict=True))
    return {
        "description": f"{next(iter(names))}. Its noise is {' and '.join(sorted(sources))}; its blur is only a guess.",
        "sensor": sensor,
        "shot_noise": shot if shot[0] < shot[1] else shot[0],
        "read_noise": read if read[0] < read[1] else read[0],
        "centre_blur": [0.3, 0.6],
        "corner_blur": [0.4, 0.9],
    }

"""The official networks' outputs, with checkpoints in their authors' layouts, whose weights a rule fills in."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

TOLERANCE = 1e-4


@dataclass
class Golden:
    arrays: dict[str, np.ndarray]
    layout: dict

    @classmethod
    def read(cls, path):
        arrays = dict(np.load(path))
        return cls(arrays, json.loads(arrays["layout"].tobytes()) if "layout" in arrays else {})

    def __getitem__(self, name):
        return torch.from_numpy(self.arrays[name])

    def states(self):
        """Each checkpoint's tensors under their bare keys, by the file's name."""
        return {
            file["name"]: {tensor["key"]: self._tensor(file["name"], tensor) for tensor in file["tensors"]}
            for file in self.layout["files"]
        }

    def write(self, folder):
        """Saves the checkpoints as their authors do, and returns their paths."""
        states, paths = self.states(), []
        for file in self.layout["files"]:
            state = {file["prefix"] + key: tensor for key, tensor in states[file["name"]].items()}
            paths.append(Path(folder, file["name"]))
            torch.save({file["wrapper"]: state} if file["wrapper"] else state, paths[-1])
        return paths

    def _tensor(self, file, tensor):
        if tensor.get("stored"):
            return self[f"stored/{file}/{tensor['key']}"]
        draws = np.random.default_rng(zlib.crc32(tensor.get("seed", tensor["key"]).encode())).random(tensor["shape"])
        return torch.from_numpy(np.asarray(tensor["centre"] + tensor["spread"] * (2 * draws - 1), np.float32))

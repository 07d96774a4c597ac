"""A finished run, as `zoombench.run` and `zoombench.load` give it."""

from dataclasses import replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from benchmark.config.experiment import full_row_name
from benchmark.reporting.formats.plain import to_frame
from benchmark.reporting.views import Tables
from benchmark.results.manifest import Manifest, VariantInfo
from benchmark.results.runs import HasNoRows, KeptRun, RunFolder, find_run_folder
from benchmark.results.scores import curve_frame, score_frame
from methods.provenance.loading import fresh_code
from zoomkit.errors import UserError, unknown
from zoomkit.imaging.isp import render_8_bits

if TYPE_CHECKING:
    from methods.interface import Zoomer


class Run:
    """One run of an experiment. A row is named `method/variant`, and `zic` means `zic/full`."""

    def __init__(self, kept: RunFolder) -> None:
        self._kept = replace(kept, folder=kept.folder.absolute())

    def __repr__(self) -> str:
        return f"<Run {self.name}, profile {self.profile}>"

    def __fspath__(self) -> str:
        """So that a run can be given wherever its path can, as in `zoom(..., weights=run)`."""
        return str(self._kept.folder.with_name(self.name))

    def _repr_html_(self) -> str:
        tables = self._tables.scores if isinstance(self._kept.manifest, Manifest) else []
        shown = (f"{to_frame(table).to_html(index=False)}<p>{escape(table.caption)}</p>" for table in tables)
        return "".join(shown) or escape(repr(self))

    @property
    def name(self) -> str:
        """`EXPERIMENT@N`."""
        return self._kept.name

    @property
    def profile(self) -> str:
        """The profile under which it ran: `smoke`, `quick` or `paper`."""
        return self._kept.manifest.profile

    @property
    def folder(self) -> Path:
        """Where its tables, figures and report are. That changes when a later run takes its place."""
        is_sweep = isinstance(self._kept, KeptRun) and self._manifest.sweep
        return self._kept.folder if is_sweep else find_run_folder(self.name, self._kept.folder.parent).folder

    @property
    def failures(self) -> int:
        """The number of tasks that failed. Their scores are NaN."""
        return self._kept.manifest.failures

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One line for each row, seed, image and metric, with the columns of `scores.csv`."""
        result = self._kept.manifest
        return score_frame(result) if isinstance(result, Manifest) else result.scores()

    @property
    def settings(self) -> dict[str, dict[str, Any]]:
        """Each row's complete settings, with files' names for their paths."""
        return {row.name: row.settings for row in self._manifest.variants}

    @cached_property
    def curves(self) -> pd.DataFrame:
        """What training logged: one line for each row, seed, part, step and name."""
        return curve_frame(self._manifest)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The printed text of each table, by its name in `tables/`. The caption is in `attrs["caption"]`."""
        frames = {}
        for table in (*self._tables.scores, *self._tables.differences, *self._tables.claims):
            frames[table.name] = to_frame(table)
            frames[table.name].attrs["caption"] = table.caption
        return frames

    def prediction(
        self,
        row: str,
        image: str,
        *,
        seed: int = 0,
        scale: int | None = None,
        dataset: str | None = None,
        train_data: str | None = None,
    ) -> np.ndarray:
        """The picture that was scored, as uint8 sRGB (H, W, 3). RAW that cannot be rendered is float32 (h, w, 4).

        The last three choose among several, by their values in `scores`.
        """
        from benchmark.commands.predictions import Predictions, scored_images

        variant = self._row(row)
        wanted = {"method": variant.method, "variant": variant.variant, "seed": seed}
        wanted |= {"scale": scale, "dataset": dataset, "train_data": train_data}
        own = [
            scored
            for scored in scored_images(self._manifest)
            if all(value in (None, getattr(scored.series, key)) for key, value in wanted.items())
        ]
        if not (found := [scored for scored in own if scored.image == image]):
            raise UserError(f"{variant.name}: {unknown('image', image, dict.fromkeys(scored.image for scored in own))}")
        if len(found) > 1:
            raise UserError(
                f"{variant.name} has {len(found)} predictions of {image}: give its scale, dataset or train_data."
            )
        with fresh_code():
            picture = Predictions(self._comparison).picture(found[0])
        shown = picture.pixels if picture.sensor and not picture.sensor.colour else render_8_bits(picture)
        return np.ascontiguousarray(shown.transpose(1, 2, 0))

    def model(self, row: str, *, seed: int = 0, scale: int | None = None, train_data: str | None = None) -> "Zoomer":
        """The trained model, in evaluation mode. Its `parts` are the LightningModules that were trained."""
        from benchmark.commands.trained import Wanted, model_in

        variant = self._row(row)
        if scale is None and len(self._manifest.scales) > 1:
            raise UserError(f"{self.name} has the scales {self._manifest.scales}: give one.")
        wanted = Wanted(variant.method, variant.variant, scale or self._manifest.scales[0], seed, train_data)
        with fresh_code():
            return model_in(self._comparison, wanted).load().eval()

    @property
    def _comparison(self) -> KeptRun:
        if not isinstance(self._kept, KeptRun):
            raise HasNoRows(self.name)
        return self._kept

    @property
    def _manifest(self) -> Manifest:
        return self._comparison.manifest

    @cached_property
    def _tables(self) -> Tables:
        return Tables.of(self._manifest)

    def _row(self, name: str) -> VariantInfo:
        rows = {row.name: row for row in self._manifest.variants}
        if found := rows.get(name) or rows.get(full_row_name(name)):
            return found
        raise UserError(unknown("row", name, rows))

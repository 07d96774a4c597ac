"""Every track, and through them every pair builder and region."""

from benchmark.datasets.dual_lens.track import DualLens
from benchmark.datasets.single_lens import SingleLens

TRACKS = (DualLens, SingleLens)
BUILDERS = {builder.kind: builder for track in TRACKS for builder in track.builders}
REGIONS = {region.name: region for track in TRACKS for region in track.regions}  # They are in the order of tables.
LEADING_REGIONS = {track.regions[0].name for track in TRACKS if track.regions[1:]}  # Summaries speak of these.

"""What a dry run says where the cache lacks files, since it downloads nothing."""

from typing import TYPE_CHECKING

from benchmark.cli.options import print_json
from benchmark.terminal import results

if TYPE_CHECKING:
    from benchmark.config.loading import Config


def print_downloads(config: "Config", json: bool) -> bool:
    """Returns whether there are any. A plan is made from the files' contents, so then it cannot be shown yet."""
    from benchmark.running.data import bundles_for
    from benchmark.store.downloads import describe, missing

    wanted = {bundle: files for bundle in bundles_for(config) if (files := missing(bundle))}
    if not wanted:
        return False
    if json:
        listed = [
            {"name": bundle.name, "licence": bundle.licence, "files": [file.model_dump() for file in files]}
            for bundle, files in wanted.items()
        ]
        print_json({"download": listed})
        return True
    results.print(f"{config.name}, profile {config.profile}")
    for bundle, files in wanted.items():
        results.print(f"to download: {describe(bundle, files)}", soft_wrap=True)
    results.print("The plan depends on those files: fetch them with `download`, or just run.")
    return True

"""A MkDocs hook that makes the search index a script, since a page that is opened as a file may not fetch one."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import event_priority


@event_priority(-50)  # The search plug-in has written the index by then.
def on_post_build(config: MkDocsConfig) -> None:
    index = Path(config.site_dir, "search", "search_index.json")
    index.with_suffix(".js").write_text(f"const searchIndex = {index.read_text('utf-8')};\n", "utf-8")

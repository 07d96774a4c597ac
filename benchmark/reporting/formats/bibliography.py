"""BibTeX for the methods that a run shows."""

import re

from benchmark.reporting.formats.latex import escape
from benchmark.results.manifest import Manifest
from methods.facts import Paper


def to_bibtex(manifest: Manifest) -> str:
    """Each entry's key is its method's name."""
    cited = {variant.method: variant.citation for variant in manifest.variants if variant.citation}
    return "\n".join(_entry(re.sub(r"[^A-Za-z0-9-]", "-", name), citation) for name, citation in cited.items())


def _entry(key: str, citation: Paper | str) -> str:
    if isinstance(citation, str):
        kind, fields = "misc", {"key": key, "note": _field(citation)}
    else:
        kind, venue = ("article", "journal") if citation.journal else ("inproceedings", "booktitle")
        fields = {
            "author": _field(citation.authors),
            "title": f"{{{_field(citation.title)}}}",
            venue: _field(citation.venue),
            "year": str(citation.year),
        }
    return f"@{kind}{{{key},\n" + "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items()) + "}\n"


def _field(text: str) -> str:
    """BibTeX counts braces even after a backslash."""
    return escape(text.replace("{", "(").replace("}", ")"))

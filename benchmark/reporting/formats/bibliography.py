"""BibTeX for the methods and datasets that a run shows."""

import re
from collections.abc import Iterable

from benchmark.reporting.formats.latex import escape
from benchmark.results.manifest import DatasetInfo, VariantInfo
from methods.facts import Paper


def to_bibtex(cited: Iterable[VariantInfo | DatasetInfo]) -> str:
    citations = {cite_key(own): own.citation for own in cited if own.citation}
    return "\n".join(_entry(key, citation) for key, citation in citations.items())


def cite_key(cited: VariantInfo | DatasetInfo) -> str:
    """BibTeX ignores case, and a model may have a dataset's name, so a dataset's key says what it is."""
    name = f"data-{cited.bare_name}" if isinstance(cited, DatasetInfo) else cited.cite_as or cited.method
    return re.sub(r"[^A-Za-z0-9-]", "-", name)


def is_named_in(label: str, variant: VariantInfo) -> bool:
    return bool(variant.citation) and variant.method_title.casefold() in label.casefold()


def cite_keys(variants: Iterable[VariantInfo]) -> list[str]:
    """Returns one for each row. A paper is cited once, and not from a row whose label names only a variant."""
    keys: list[str] = []
    for variant in variants:
        is_new = is_named_in(variant.label, variant) and cite_key(variant) not in keys
        keys.append(cite_key(variant) if is_new else "")
    return keys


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

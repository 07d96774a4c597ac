"""The names of the columns in a list of pairs."""

_SYNONYMS = {
    **dict.fromkeys(("lr", "lq", "low", "in", "inputs"), "input"),
    **dict.fromkeys(("hr", "gt", "hq", "high", "targets"), "target"),
    "camera": "sensor",
    **dict.fromkeys(("set", "subset", "partition", "phase"), "split"),
}


def column_name(heading: object) -> str:
    """Returns the one name by which a column is known, however its heading is spelt."""
    bare = str(heading).strip().lower().replace(" ", "_").removesuffix("_path").removesuffix("_file")
    return _SYNONYMS.get(bare, bare)

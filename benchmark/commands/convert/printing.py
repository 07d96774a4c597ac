"""An experiment as YAML that reads like one written by hand."""

import textwrap
from collections import defaultdict
from typing import Any

import yaml

from benchmark.commands.convert.options import Remarks
from benchmark.config.experiment import Values

_WIDTH = 116


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_mapping(self, tag: str, mapping: Any, flow_style: bool | None = None) -> yaml.MappingNode:
        """A key on each line is easier to edit. Lists of plain values stay on one."""
        return super().represent_mapping(tag, mapping, flow_style=False)


def as_yaml(experiment: Values, source: str, remarks: Remarks, smoke_words: list[str]) -> str:
    lines = _comment(f"Converted from {source}. Its paths are BasicSR's, so save this in the folder where that runs.")
    keys_by_words = defaultdict(list)
    for key, words in remarks.notes.items():
        keys_by_words[words].append(key)
    lines += ["#"] if keys_by_words else []
    for words, keys in keys_by_words.items():
        lines += _comment(f"{', '.join(keys)}: {words}.", "- ")
    if remarks.obstacles:
        lines += ["", *_comment("These have no equal here and would change the result, so `run` stops:")]
        lines += _comment(", ".join(remarks.obstacles), "- ")
        lines += _comment("Delete a line below once you have replaced its option, or choose to do without it.")
        lines += [_dumped({"unconverted": remarks.obstacles})]
    lines.append("")
    for key, value in experiment.items():
        if key == "profiles":
            lines += ["", *_comment("; ".join(["Only for a trial with --profile smoke", *smoke_words]) + ".")]
        lines.append(_dumped({key: value}))
    return "\n".join(lines) + "\n"


def _dumped(values: Values) -> str:
    """Other letters than ASCII's are escaped, so that no shell's encoding can spoil a path."""
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=10 * _WIDTH).rstrip("\n")


def _comment(text: str, bullet: str = "") -> list[str]:
    """The text may quote the options, and a line break of theirs must not end the comment."""
    plain = text.encode("unicode_escape").decode()
    lines = textwrap.wrap(bullet + plain, _WIDTH, subsequent_indent=" " * len(bullet), break_on_hyphens=False)
    return [f"# {line}" for line in lines]

"""The metrics, and the protocol that their borders and channels amount to."""

from dataclasses import dataclass
from typing import Any

from benchmark.commands.convert.options import UNUSED, Section
from benchmark.config.experiment import Values

_METRICS = {"calculate_psnr": "psnr", "calculate_ssim": "ssim", "calculate_niqe": "niqe"}


@dataclass(frozen=True)
class _Asked:
    key: str
    metric: str
    protocols: tuple[str, ...]  # Those under which it is BasicSR's number.


def scoring_keys(validation: Section, scale: int, has_targets: bool, has_lone_inputs: bool) -> Values:
    """A run has one protocol, which is the first that any metric has."""
    listed = validation.section("metrics")
    asked = [found for key in listed if (found := _read(listed, key, scale))]
    with_targets_first = sorted(asked, key=lambda found: found.metric == "niqe")
    protocol = next((found.protocols[0] for found in with_targets_first if found.protocols), "classic")
    metrics = [found.metric for found in asked if protocol in found.protocols]
    for found in asked:
        if not found.protocols:
            listed.refuse(found.key, f"no protocol has its crop_border and channels, and this one is {protocol}")
            metrics.append(found.metric)
        elif protocol not in found.protocols:
            again = f"--protocol={found.protocols[0]} --metrics={found.metric}"
            listed.note(found.key, f"A run has one protocol. Run it again with {again}, which trains nothing")
    keys: Values = {"protocol": protocol, "metrics": list(dict.fromkeys(metrics)) or ["psnr", "ssim"]}
    if has_targets and not metrics:
        validation.note("metrics", "The file names none that has an equal, so the table has PSNR and SSIM of Y")
    return keys | {"no_reference": ["niqe"]} if has_lone_inputs else keys


def _read(listed: Section, key: str, scale: int) -> _Asked | None:
    options = listed.section(key)
    if not (metric := _METRICS.get(name := options.text("type"))):
        listed.note(key, f"{name} is left out of the table. `list metrics` may have one like it")
        options.rest()
        return None
    options.get("better", Any, None)  # Each metric knows its own direction.
    options.expect("input_order", "HWC", "BasicSR passes its pictures as HWC")
    border = options.get("crop_border", int)
    of_rgb = [name for name, shaved in (("classic-rgb", scale), ("rgb", 0)) if border == shaved]
    of_luma = [name for name, shaved in (("classic", scale), ("luma", 0)) if border == shaved]
    if border == 4 and scale % 4 == 0:
        of_rgb.append("ntire")
    if metric == "niqe":
        options.expect("convert_to", "y", "NIQE is taken on Y")
        options.pass_over(UNUSED, "test_y_channel")
        return _Asked(key, metric, (*of_luma, *of_rgb))
    return _Asked(key, metric, tuple(of_luma if options.get("test_y_channel", bool, False) else of_rgb))

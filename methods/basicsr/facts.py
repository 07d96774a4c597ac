from pathlib import Path

from methods.checkpoint.facts import Spandrel
from methods.facts import Facts


class BasicSr(Spandrel):
    """Any BasicSR architecture, from its `options` file and `weights`. It needs the extra `basicsr`."""

    facts = Facts(name="basicsr", title="BasicSR", licence="Apache-2.0 (XPixelGroup/BasicSR)")
    part = "methods.basicsr.modules:BasicSrPart"

    options: Path | None = None

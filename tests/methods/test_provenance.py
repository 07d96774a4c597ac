"""Which edits change a module's digests."""

import pytest

from methods.provenance.code import Roots, reach
from methods.provenance.syntax import outline

TEXT = """
from zoombench import Facts, NetworkMethod

class Mine(NetworkMethod):
    facts = Facts("mine", "Mine")
    def halo(self, scale):
        return 2

def helper():
    return f"{1:>{2}}é", None

def spare():
    return 3

class Part:
    def forward(self, x=None):
        return helper()
"""


def digests(tmp_path, text):
    (folder := tmp_path / str(len(list(tmp_path.iterdir())))).mkdir()
    (folder / "m.py").write_bytes(text.encode())
    return reach(Roots((), frozenset({"Mine", "Part"}), folder, frozenset()), also=[folder / "m.py"]).digests


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("return helper()", "return (\n helper( )  # Why.\n)"),
        ("return 3", "return 4"),
        ("x=None):", "x: 'spare' = None) -> tuple[str, None]:"),
        ("def helper():", "import torch\nfrom typing import Any\ndef helper() -> Any | torch.Tensor:"),
        ("from zoombench", "from __future__ import annotations\nfrom zoombench"),
        ("class Part:", "if typing.TYPE_CHECKING:\n    import other\nclass Part:\n    depth: int"),
        ("def helper():", "import torch\nImage = torch.Tensor\ndef helper() -> Image:"),
        ("def helper():", "import numpy.typing as npt\ndef helper():"),
        ("return 2", "return 20"),
        ('"Mine")', '"Mine", citation=Paper("A", "B", "C", 1))'),
        ("import Facts,", "import Facts, Paper,"),
        ("class Part:", 'if __name__ == "__main__":\n    print(spare())\nclass Part:'),
    ],
)
def test_harmless(tmp_path, old, new):
    assert digests(tmp_path, TEXT.replace(old, new)) == digests(tmp_path, TEXT)


@pytest.mark.parametrize(
    "use",
    ["spare()", "globals()['spa' + 're']()", "getattr(module, name)()", "eval('spa' + 're')()", "make('m.spare')"],
)
def test_a_definition_counts_however_it_is_reached(tmp_path, use):
    text = TEXT.replace("return helper()", f"return {use}")
    assert digests(tmp_path, text.replace("return 3", "return 4")) != digests(tmp_path, text)


@pytest.mark.parametrize(
    ("before", "old", "new"),
    [
        (("def spare", "@register\ndef spare"), "return 3", "return 4"),
        (("helper()\n", "self.settings.halo(4)\n"), "return 2", "return 20"),
        (("", ""), ", None", ", 0"),
        (("", ""), "x=None", "x=0"),
        (("class Part:", "@dataclass\nclass Part:\n    depth = 1"), "depth =", "depth: int ="),
        (("", ""), "def spare", "import side_effects\ndef spare"),
    ],
)
def test_harmful(tmp_path, before, old, new):
    text = TEXT.replace(*before)
    assert digests(tmp_path, text.replace(old, new)) != digests(tmp_path, text)


@pytest.mark.parametrize(
    ("base", "member", "hint", "is_harmless"),
    [
        ("Callback", "every", "int", True),
        ("NetworkMethod", "domains", "ClassVar[tuple]", True),
        ("NamedTuple", "every", "int", False),
    ],
)
def test_a_hint_in_a_class_counts_only_if_it_declares_a_field(base, member, hint, is_harmless):
    plain, hinted = (f"class A({base}):\n    {name} = 2".encode() for name in (member, f"{member}: {hint}"))
    assert (outline(plain) == outline(hinted)) == is_harmless


def test_an_import_that_only_another_file_uses_counts():
    first, second = (outline(f"from torch import {name} as late".encode()) for name in ("sin", "cos"))
    assert first.definitions["late"] != second.definitions["late"]


def test_a_constant_is_a_value_that_the_module_sets_once():
    assert outline(b"A = 1; B: str = 'b'; C = 0\nif A: C = 2\nD = f()").constants == {"A": "1", "B": "'b'"}


def test_digests_are_the_same_on_every_python():
    """Python 3.11, 3.12 and 3.13 give these. A change of them would retrain every stored part."""
    found = {name: each.digest for name, each in outline(TEXT.encode()).definitions.items()}
    assert [found[name] for name in ("helper", "Part", "Mine")] == ["be78b06b727b", "e3eeec17f8a4", "d4dd472a3bea"]

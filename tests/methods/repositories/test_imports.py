"""Each repository's code sees its own modules, whatever they are called and whatever they do on import."""

import os
import sys
from importlib import import_module
from pathlib import Path

import pytest
import torch
from repositories import OPTION, write

from methods.catalogue import find_class, repository_of
from methods.provenance.loading import fresh_code
from methods.provenance.scripts import as_its_own_program, as_its_own_script
from zoomkit.errors import UserError


def value_of(file):
    """Calls the file's function as a network's code is called."""
    function = find_class(f"{file}:value", in_repository=True)
    with as_its_own_script(repository_of(f"{file}:value")):
        return function()


WHO = "import pathlib\nWHO = next(part for part in pathlib.Path(__file__).parts if part.startswith('repo_'))\n"
VALUE = "\ndef value(): return WHO\n"
ARCH = "models/arch.py"
LAYOUTS = {
    "sibling": {ARCH: "from blocks import WHO" + VALUE, "models/blocks.py": WHO},
    "folder": {ARCH: "from models import blocks\nWHO = blocks.WHO" + VALUE, "models/blocks.py": WHO},
    "package": {ARCH: "from .blocks import WHO" + VALUE, "models/blocks.py": WHO, "models/__init__.py": ""},
    "root by way of a sibling": {ARCH: "from b import WHO" + VALUE, "models/b.py": "from u import WHO", "u.py": WHO},
    "above by way of a sibling": {
        ARCH: "from .b import WHO" + VALUE,
        "models/b.py": "from ..shared import WHO",
        "shared.py": WHO,
    },
    "root before the package's own": {
        ARCH: "from utils import WHO" + VALUE,
        **{"models/__init__.py": "", "models/utils.py": "", "utils.py": WHO},
    },
    "late, by name": {
        ARCH: "import importlib\ndef value(): return importlib.import_module('bl' + 'ocks').WHO",
        "models/blocks.py": WHO,
    },
    "own path": {
        ARCH: "import os, sys\nos.chdir(os.path.dirname(__file__))\nsys.path.append('../lib')\n"
        "def value():\n    import common\n    return common.WHO",
        "lib/common.py": WHO,
    },
    "named like ours": {ARCH: "from methods.facts import WHO" + VALUE, "methods/facts.py": WHO},
    "named like a library": {ARCH: "from yaml import WHO" + VALUE, "yaml/__init__.py": WHO},
    "fresh clone": {
        ARCH: "from models import WHO, __version__\nassert __version__ == '1.4.2'" + VALUE,
        **{"models/__init__.py": WHO + "from .version import __gitsha__, __version__", "setup.py": ""},
        "VERSION": "1.4.2\n",
    },
    "imported by its package": {
        ARCH: "from models.registry import NAMES, WHO\nassert not NAMES\nNAMES.append(1)" + VALUE,
        "models/__init__.py": "from .arch import value",
        "models/registry.py": WHO + "NAMES = []",
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_two_repositories_with_the_same_names_each_see_their_own(layout):
    for name in ("repo_a", "repo_b"):
        write(LAYOUTS[layout], name)
    libraries, here = {name: sys.modules[name] for name in ("yaml", "methods", "methods.facts")}, Path.cwd()
    with fresh_code():
        assert [value_of(f"repo_{name}/{ARCH}") for name in "abab"] == ["repo_a", "repo_b"] * 2
        assert libraries.items() <= sys.modules.items()
    assert Path.cwd() == here
    assert sys.modules.keys().isdisjoint(("models", "blocks", "common"))


@pytest.mark.parametrize("marks", [(), ("pkg", "pkg/a"), ("pkg", "pkg/a", "pkg/a/b", "pkg/a/b/c", "pkg/a/b/c/d")])
@pytest.mark.parametrize(
    "imports", [("pkg.shared", "pkg.shared"), (".shared", ".....shared"), (".shared", "pkg.shared")]
)
def test_networks_at_two_depths_share_their_package(marks, imports):
    files = "repo/pkg/net.py", "repo/pkg/a/b/c/d/net.py"
    write({file: f"from {name} import WHO{VALUE}" for file, name in zip(files, imports, strict=True)})
    write({"pkg/shared.py": "WHO = object()"} | {f"{package}/__init__.py": "" for package in marks}, "repo")
    with fresh_code():
        assert value_of(files[1]) is value_of(files[0])


@pytest.mark.parametrize("file", ["Net-1.0/arch.py", "net/arch_v1.5.py", "net.git/v1.0/arch.py"])
@pytest.mark.parametrize("is_package", [False, True])
def test_a_dot_in_a_name_breaks_no_relative_import(file, is_package):
    folder = Path(file).parent
    files = {file: "from .blocks import WHO" + VALUE, folder / "blocks.py": WHO}
    if len(folder.parts) > 1:
        files |= {file: "from ..shared import WHO" + VALUE, folder.parent / "shared.py": WHO}
    for name in ("repo_a", "repo_b"):
        write(files | ({folder / "__init__.py": ""} if is_package else {}), name)
    with fresh_code():
        assert [value_of(f"repo_{name}/{file}") for name in "aba"] == ["repo_a", "repo_b", "repo_a"]


def test_the_harness_keeps_its_libraries_while_a_repository_with_its_own_copy_trains():
    write({"net.py": "def value():\n    import lpips\n    return lpips.WHO", "lpips/__init__.py": WHO}, "repo_a")
    with fresh_code(), as_its_own_program(repository_of("repo_a/net.py:value").beside_ours()):
        assert value_of("repo_a/net.py") == "repo_a"
        assert hasattr(import_module("lpips"), "LPIPS")


def test_a_file_runs_once_whether_it_is_named_or_imported():
    write({"models/base.py": "WHO = object()" + VALUE, "net.py": "from models.base import WHO" + VALUE})
    for files in (("models/base.py", "net.py"), ("net.py", "models/base.py")):
        with fresh_code():
            assert value_of(files[0]) is value_of(files[1])


def test_code_parses_its_own_command_line():
    for name, keywords in (("free", "default='1'"), ("needy", "required=True")):
        write({"net.py": OPTION.format(keywords) + "WHO = parser.parse_args().gain" + VALUE}, name)
    write({"net.py": "import sys\nsys.exit(3)"}, "leaving")
    with fresh_code():
        assert value_of("free/net.py") == "1"
        with pytest.raises(UserError, match=r"net.py, line 4.*setting `argv`"):
            value_of("needy/net.py")
        assert find_class("needy/net.py:value", True, ["--gain", "7"])() == "7"
        with pytest.raises(UserError, match="imported only once"):
            find_class("needy/net.py:value", True, ["--gain", "8"])
        with pytest.raises(UserError, match=r"exits with 3 in net.py, line 2"):
            value_of("leaving/net.py")


def test_code_does_not_choose_the_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    code = "import os\nos.environ[NAME] = '3'\nWHO = os.environ[NAME], os.popen('printenv ' + NAME).read()"
    write({"net.py": code.replace("NAME", "'CUDA_VISIBLE_DEVICES'") + VALUE})
    with fresh_code():
        assert (value_of("net.py"), os.environ["CUDA_VISIBLE_DEVICES"]) == (("3", "\n"), "")


REGISTERED = """
from basicsr.utils.registry import ARCH_REGISTRY
@ARCH_REGISTRY.register()
class RRDBNet: file = __file__
def value(): return ARCH_REGISTRY.get("RRDBNet").file
"""


def test_a_registered_name_is_the_repositorys_own_only_while_it_runs(basicsr):
    write({"a/arch.py": REGISTERED, "b/arch.py": REGISTERED})
    for _ in range(2):
        with fresh_code():
            assert [Path(value_of(f"{name}/arch.py")).parent.name for name in "aba"] == ["a", "b", "a"]
            assert basicsr.utils.registry.ARCH_REGISTRY.get("RRDBNet").__module__ == "basicsr.archs.rrdbnet_arch"


def test_the_module_that_torchvision_dropped_is_there(monkeypatch):
    monkeypatch.delitem(sys.modules, "torchvision.transforms.functional_tensor", raising=False)
    write({"net.py": "from torchvision.transforms.functional_tensor import rgb_to_grayscale as WHO" + VALUE})
    with fresh_code():
        assert value_of("net.py")(torch.ones(3, 2, 2)).shape == (1, 2, 2)

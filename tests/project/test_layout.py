"""Rules about the repository itself."""

import ast
import re
import subprocess
import sys

from matrix import ROOT

from nttcheck.spec.cores import CORES

HEAVY = {"capstone", "elftools", "hypothesis", "jinja2", "matplotlib", "numpy", "unicorn", "z3"}


def modules_after(code):
    script = f"import sys\n{code}\nprint(*sys.modules, file=sys.stderr)"
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return {name.partition(".")[0] for name in result.stderr.split()}


def compared_strings(file):
    """The string constants on either side of ==, != and `in`, or in a `case`."""
    for node in ast.walk(ast.parse(file.read_text())):
        sides = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
        for side in [node.value] if isinstance(node, ast.MatchValue) else sides:
            for part in getattr(side, "elts", [side]):
                if isinstance(part, ast.Constant):
                    yield part.value


def files_that_compare(names):
    files = [*ROOT.glob("generator/**/*.py"), *ROOT.glob("verify/**/*.py")]
    return {str(f.relative_to(ROOT)) for f in files if names & set(compared_strings(f))}


def test_only_the_folders_of_the_machines_know_a_core_by_name():
    names = {*CORES, *(core.isa for core in CORES.values()), "cortex-m", "cortex-a", "armv6-m"}
    allowed = ("generator/nttforge/targets/", "verify/nttcheck/isa/", "verify/nttcheck/spec/cores")
    assert [file for file in files_that_compare(names) if not file.startswith(allowed)] == []


def test_no_kind_is_told_by_its_name():
    compares = re.compile(r"\.computes (==|!=|in|not in) [\"(]")
    files = [*ROOT.glob("generator/**/*.py"), *ROOT.glob("verify/**/*.py")]
    assert [file.name for file in files if compares.search(file.read_text())] == []


def test_loading_the_whole_checker_and_its_data_runs_nothing_of_the_generator():
    loaded = modules_after(
        "import importlib, pkgutil, nttcheck, nttcheck.binary.resources\n"
        "for module in pkgutil.walk_packages(nttcheck.__path__, 'nttcheck.'):\n"
        "    importlib.import_module(module.name)\n"
        "assert (nttcheck.binary.resources.c_core() / 'ring.c').exists()"
    )
    assert "unicorn" in loaded and "nttforge" not in loaded


def test_help_and_list_load_no_heavy_library():
    loaded = modules_after(
        "from nttforge.cli.main import app\n"
        "for arguments in ['--help'], ['list']:\n"
        "    app(arguments, standalone_mode=False)"
    )
    assert "typer" in loaded and not loaded & HEAVY


def test_every_schedule_has_its_generated_folder_and_no_other_is_there():
    schedules = {file.stem for file in ROOT.glob("schedules/[!_]*.py")}
    assert schedules == {folder.name for folder in ROOT.glob("generated/*/")} != set()
    for name in schedules:
        files = {file.name for file in (ROOT / "generated" / name).iterdir()}
        assert files == {f"{name}.S", f"{name}.h", "contract.toml", "report.json"}

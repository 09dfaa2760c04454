"""A run replaces only the same thing's earlier output, all or none. release/ is from 0.1.0."""

import errno
import gzip
import json
import resource
import shutil
from pathlib import Path

import pytest
from checking import nttforge
from matplotlib.figure import Figure
from matrix import ROOT, sample, scaled

from nttcheck.errors import BadInput
from nttforge.explorer import report as explored
from nttforge.output.folder import build_output, check, check_apart, export_output, write
from nttforge.output.pictures import explain_output, leakage_output, signature, signed
from nttforge.resolve.loader import load_schedule

RELEASE = ROOT / "tests" / "project" / "release"
BUILT = ("mine.S", "mine.h", "contract.toml", "report.json")


def tree(folder):
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


def new_build(parent, name="mine"):
    output = build_output(parent / name, name)
    return output, dict.fromkeys(output.names, "new")


@pytest.fixture
def old(tmp_path):
    folder = shutil.copytree(RELEASE, tmp_path / "old")
    for name in json.loads((folder / "export" / "report.json").read_text())["files"]:
        (folder / "export" / name).write_text("earlier")
    for packed in folder.glob("pictures/*.gz"):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
    return folder


@pytest.mark.parametrize("name", BUILT)
@pytest.mark.parametrize("text", [None, "", "<<<<<<< edited"])
def test_a_build_is_replaced_after_an_edit_or_a_deletion(old, name, text):
    folder = old / "generated" / "mine"
    (folder / "notes.txt").write_text("keep")
    (folder / name).unlink()
    if text is not None:
        (folder / name).write_text(text)
    assert write([new_build(folder.parent)]) == []
    assert tree(folder) == {**dict.fromkeys(BUILT, b"new"), "notes.txt": b"keep"}


@pytest.mark.parametrize("name", BUILT)
@pytest.mark.parametrize("kind", ["file", "folder", "link"])
def test_nothing_of_the_user_is_replaced(tmp_path, name, kind):
    (path := tmp_path / "mine" / name).parent.mkdir()
    make = {"file": path.write_text, "folder": lambda _: path.mkdir(), "link": path.symlink_to}
    make[kind]("mine")
    before = tree(tmp_path)
    with pytest.raises(BadInput, match=f"overwrite a {kind}"):
        write([new_build(tmp_path, "first"), new_build(tmp_path)])
    assert tree(tmp_path) == before


@pytest.mark.parametrize("report", ["[]", '{"tests": 3}', '{"schedule": "mine", "kernels": {}}'])
def test_a_foreign_report_in_a_build_is_kept(old, report):
    (old / "generated" / "mine" / "report.json").write_text(report)
    with pytest.raises(BadInput, match=r"report\.json"):
        check(build_output(old / "generated" / "mine", "mine"))


def test_a_link_in_the_place_of_earlier_output_is_kept(old):
    source = old / "generated" / "mine" / "mine.S"
    source.symlink_to(source.rename(old / "moved.S"))
    with pytest.raises(BadInput, match="overwrite a link"):
        check(build_output(old / "generated" / "mine", "mine"))


def test_a_linked_folder_is_followed_but_not_shared(tmp_path):
    (tmp_path / "mine").symlink_to("real")
    with pytest.raises(BadInput, match="a link to nothing"):
        check(build_output(tmp_path / "mine", "mine"))
    (tmp_path / "real").mkdir()
    with pytest.raises(BadInput, match="the same folder"):
        check_apart(
            [build_output(tmp_path / "mine", "mine"), build_output(tmp_path / "real", "real")]
        )
    write([new_build(tmp_path)])
    assert set(tree(tmp_path / "real")) == set(BUILT)


def test_one_thing_is_not_written_over_another(old):
    shutil.copytree(old / "generated" / "mine", old / "other")
    source = load_schedule(str(old / "leaky.py"))
    for output, held in [
        (build_output(old / "export", "export"), "holds an export of hila5"),
        (build_output(old / "other", "other"), "holds a build of mine"),
        (export_output(old / "other", ["hila5"]), "holds a build of mine"),
        (export_output(old / "export", ["newhope_usenix"]), "remove the export of hila5"),
        (explored.output(old / "export", source), "holds an export of hila5"),
        (explored.output(old / "search", source), "holds a search of mine"),
    ]:
        with pytest.raises(BadInput, match=held):
            check(output)


def test_a_search_of_the_release_is_its_own(old):
    output = explored.output(old / "search", load_schedule(str(old / "mine.py")))
    assert check(output) == set(tree(old / "search"))


def test_an_export_may_grow_or_shrink_and_says_what_it_removes(old):
    folder = old / "export"
    report = json.loads((folder / "report.json").read_text())
    (folder / "report.json").write_text(json.dumps(report | {"files": [*report["files"], "x.S"]}))
    for name in ("x.S", "main.c"):
        (folder / name).write_text("text")
    both = nttforge("export", "hila5", "newhope512cpa", "--target", "host", "-o", ".", cwd=folder)
    assert both.returncode == 0 and "Removed x.S\n" in both.stdout
    before = tree(folder)
    assert "x.S" not in before and before["main.c"] == b"text" and before["hila5.c"] != b"earlier"
    other = nttforge("export", "newhope512cpa", "newhope_usenix", "--target", "host", "-o", folder)
    assert other.returncode == 2 and "remove the export of hila5" in other.stderr
    assert tree(folder) == before
    fewer = nttforge("export", "newhope512cpa", "--target", "host", "-o", folder)
    assert fewer.returncode == 0 and "hila5.c\n" in fewer.stdout and "hila5.c" not in tree(folder)


@pytest.mark.parametrize("method", ["write_bytes", "replace"])
@pytest.mark.parametrize("turn", range(8))
def test_a_failure_at_any_step_leaves_every_folder_as_it_was(old, monkeypatch, method, turn):
    before, works, turns = tree(old), getattr(Path, method), iter(range(99))

    def failing(*arguments):
        if next(turns) == turn:
            raise OSError(errno.ENOSPC, "No space left on device")
        return works(*arguments)

    monkeypatch.setattr(Path, method, failing)
    with pytest.raises(BadInput, match="No space left"):
        write([new_build(old / "a" / "b", "first"), new_build(old / "generated")])
    assert tree(old) == before


def test_build_refuses_before_it_generates_anything(old):
    (old / "out" / "mine" / "mine.S").mkdir(parents=True)
    before = tree(old)
    result = nttforge("build", "leaky.py", "mine.py", "-o", "out", cwd=old)
    assert result.returncode == 2 and "generating" not in result.stderr
    assert tree(old) == before


def test_new_replaces_no_schedule(old):
    before = tree(old)
    result = nttforge("new", "--q", 97, "--n", 16, "--target", "msp430", "-o", old / "mine.py")
    assert result.returncode == 2 and "it exists already" in result.stderr
    assert tree(old) == before


def test_new_leaves_nothing_if_it_cannot_write(tmp_path):
    result = nttforge(
        *("new", "--q", 97, "--n", 16, "--target", "cortex-m4", "-o", "deep/er/n.py"),
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)),
    )
    assert result.returncode == 2 and "cannot write the output" in result.stderr
    assert tree(tmp_path) == {}


@pytest.mark.parametrize(
    "name", ["explain.pdf", "explain.png", "explain.svg", "leakage.png", "leakage.svg"]
)
def test_a_picture_of_the_release_is_replaced_by_its_own_command_only(old, name):
    file = old / "pictures" / name
    outputs = {
        "explain": explain_output(file, "mine", "mine"),
        "leakage": leakage_output(file, "leaky_reduce"),
    }
    assert check(outputs.pop(file.stem)) == {name}
    with pytest.raises(BadInput, match="did not write"):
        check(*outputs.values())


@pytest.mark.parametrize("kind", ["png", "svg", "pdf"])
def test_a_picture_is_known_by_its_signature(tmp_path, kind):
    file, figure = tmp_path / f"p.{kind}", Figure(figsize=(1, 1))
    figure.savefig(file, metadata=signed(kind, signature("explain", "mine")))
    assert check(explain_output(file, "mine", "mine")) == {file.name}
    with pytest.raises(BadInput, match="did not write"):
        check(explain_output(file, "min", "min"))
    figure.savefig(file)
    with pytest.raises(BadInput, match="did not write"):
        check(explain_output(file, "mine", "mine"))


@pytest.mark.parametrize(
    "arguments",
    sample([("explain", "mine.py", "--plot"), ("leakage", "leaky.py", "--traces", 20, "-o")], 1),
)
def test_a_command_draws_over_its_own_picture_and_no_other(old, arguments):
    (old / "theirs.svg").write_text("<svg/>")
    assert nttforge(*arguments, "theirs.svg", cwd=old).returncode == 2
    assert (old / "theirs.svg").read_text() == "<svg/>"
    picture = old / "pictures" / f"{arguments[0]}.svg"
    for _ in range(scaled(1, 2)):
        assert nttforge(*arguments, picture, cwd=old).returncode == 0
        assert "Drawn by nttforge" in picture.read_text()

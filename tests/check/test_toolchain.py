"""Other people's files: every kind builds, and every failure names its cause."""

import os
import pickle
import subprocess
import sys

import pytest
from checking import EXAMPLE, PROLOGUE

from nttcheck.binary.toolchain import build_image, compile_file
from nttcheck.errors import BadInput, MissingTool
from nttcheck.spec.cores import CORES, Target

M4 = Target(CORES["cortex-m4"])


def test_objects_and_linked_images_give_the_same_code_and_lines(tmp_path):
    image = build_image([EXAMPLE / "ntt.S"], M4)
    compile_file(EXAMPLE / "ntt.S", tmp_path / "ntt.o", M4)
    (tmp_path / "ntt.elf").write_bytes(image.elf)
    for name in ("ntt.o", "ntt.elf"):
        other = build_image([tmp_path / name], M4)
        assert other.segments == image.segments
        assert "push" in other.location(other.symbol("example_ntt").address).source_line()


@pytest.mark.parametrize("name", ["-o é x.S", "@a; b.s"])
def test_odd_names_a_byte_order_mark_and_crlf(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "body.i").write_text("nop\n")
    text = PROLOGUE + 'bx lr\n.include "body.i"\n'
    (tmp_path / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    image = build_image([name], M4)
    assert str(image.location(image.symbol("f").address)) == f"{name}:8"


def test_functions_without_type_or_size_end_at_the_next_global(tmp_path):
    (tmp_path / "f.s").write_text(".thumb\n.global f, g\nf: nop\ninner: bx lr\ng: bx lr\n")
    image = build_image([tmp_path / "f.s"], M4)
    assert image.symbol_at(image.symbol("inner").address).name == "f"
    assert image.extent(image.symbol("f")) == 4


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("f.S", PROLOGUE + "frobnicate r0\n", "f.S:8: error: bad instruction"),
        ("f.S", '#include "absent.h"\n', "f.S:1: error: absent.h"),
        ("f.S", PROLOGUE + "bl missing\n", "undefined symbol missing"),
        ("f.c", "\nint f( {\n", "f.c:2: error: "),
        ("f.o", "not an object", "do not link"),
        ("f.elf", "\x7fELF", "damaged ELF"),
        ("f.py", "", "unknown kind of file"),
    ],
)
def test_bad_files(tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    with pytest.raises(BadInput) as caught:
        build_image([tmp_path / name], M4)
    assert words in str(caught.value) and "fix: " in str(caught.value)


def test_a_truncated_or_foreign_image_is_refused(tmp_path):
    elf = build_image([EXAMPLE / "ntt.S"], M4).elf
    for data in (elf[: len(elf) // 2], elf[:18] + b"\x03" + elf[19:]):
        (tmp_path / "f.elf").write_bytes(data)
        with pytest.raises(BadInput):
            build_image([tmp_path / "f.elf"], M4)


def test_a_missing_compiler_is_named_with_its_install_line(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MissingTool, match="apt-get install gcc-arm-none-eabi"):
        build_image([EXAMPLE / "ntt.S"], M4)


DIGESTED = """.syntax unified
.thumb
.section .text.f, "ax"
.balign 4
.global f
.type f, %function
f: ldr r1, 1f
ldr r0, [r1]
bx lr
.balign 4
1: .word table
.size f, . - f
.section .rodata.first, "a"
.balign 4
.global table
table: .word 1, 2
.size table, 8
end_of_first:
.section .rodata.second, "a"
.balign 4
second: .word 3, end_of_first
"""


def image_of(folder, text, target=M4):
    folder.mkdir()
    (folder / "f.S").write_text(text)
    return build_image([folder / "f.S"], target)


@pytest.mark.parametrize(
    ("old", "new", "same_bytes"),
    [
        ("ldr r0, [r1]", "ldr r2, [r1]", False),
        (".word 1, 2", ".word 1, 3", False),
        (".size table, 8", ".size table, 4", True),
        (".global table", "", True),
        ('.rodata.first, "a"', '.rodata.first, "ax"', True),
        ('.rodata.second, "a"', '.rodata.second, "aM", %progbits, 8', True),
        ('"a"\n.balign 4\nsecond', '"a"\n.balign 2\nsecond', True),
        ('.section .rodata.second, "a"', "", True),
        ("3, end_of_first", "3, second", True),  # relative to another section
        (".word table", ".word 0x1000C", True),  # no relocation
    ],
)
def test_the_digest_tells_apart_all_that_a_proof_can(tmp_path, old, new, same_bytes):
    first = image_of(tmp_path / "a", DIGESTED)
    second = image_of(tmp_path / "b", DIGESTED.replace(old, new))
    contents = [[segment.data for segment in image.segments] for image in (first, second)]
    assert (contents[0] == contents[1]) == same_bytes
    assert first.digest() != second.digest()


def test_the_digest_tells_an_image_that_came_linked(tmp_path):
    image = image_of(tmp_path / "a", DIGESTED)
    (tmp_path / "f.elf").write_bytes(image.elf)
    assert build_image([tmp_path / "f.elf"], M4).digest() != image.digest()


@pytest.mark.parametrize(
    ("core", "text"),
    [
        ("cortex-m4", DIGESTED + ".text\n.word f(GOT), table(GOT), second(GOT)\n"),
        ("msp430", ".text\n.global f\nf: mov &table, r12\nret\n.section .rodata\ntable: .word 1\n"),
    ],
    ids=["arm", "msp430"],
)
def test_the_digest_is_the_same_in_another_folder_and_another_process(tmp_path, core, text):
    image = image_of(tmp_path / "a", text, Target(CORES[core]))
    other = image_of(tmp_path / "a longer name", text, Target(CORES[core]))
    assert image.elf != other.elf
    program = """import pickle, sys
import nttcheck.binary.toolchain
print(pickle.load(sys.stdin.buffer).digest())
assert not {"numpy", "z3", "unicorn", "capstone"} & set(sys.modules)
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", program],
        input=pickle.dumps(other),
        env={**os.environ, "PYTHONHASHSEED": "1"},
    )
    assert printed.decode().strip() == image.digest()
    assert pickle.loads(pickle.dumps(image)).digest() == image.digest()  # with its cached layout

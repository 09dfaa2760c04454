"""Tells a command's earlier picture from anybody else's, by a signature in its metadata."""

import io
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from nttforge.output.folder import Output, is_plain_file

_SIGNED = b"Drawn by nttforge "
# The first release signed nothing. These are the colours that each of its pictures has.
_EXPLAIN_COLOURS = ((0xA9, 0xCC, 0xE8), (0x1F, 0x5F, 0x94), (0xD9, 0x48, 0x0F))
_LEAKAGE_COLOURS = ((0xC5, 0x30, 0x30),)
_LEAKAGE_PIXELS = (340, 1000)


def signature(command: str, subject: str) -> str:
    return f"{_SIGNED.decode()}{command} for {subject}."


def signed(file_format: str, text: str | None) -> dict[str, str | None]:
    """Metadata for matplotlib, without the date that would make two runs differ."""
    formats: dict[str, dict[str, str | None]] = {
        "png": {"Software": text},
        "svg": {"Creator": text, "Date": None},
        "pdf": {"Creator": text, "CreationDate": None},
    }
    return formats[file_format]


def explain_output(file: Path, schedule: str, prefix: str) -> Output:
    def unsigned(data: bytes) -> bool:
        if b"Matplotlib" not in data:
            return False
        if data.startswith(b"%PDF"):
            return _pdf_has(data, _EXPLAIN_COLOURS)
        if data.startswith(b"\x89PNG"):
            return _png_has(data, _EXPLAIN_COLOURS)
        return b"<!-- reduced after the layer -->" in data and f"<!-- {prefix}_".encode() in data

    return _output(file, "explain", schedule, unsigned)


def leakage_output(file: Path, symbol: str) -> Output:
    def unsigned(data: bytes) -> bool:
        if data.startswith(b"\x89PNG"):
            return _png_has(data, _LEAKAGE_COLOURS, _LEAKAGE_PIXELS)
        title = rf">{symbol}: [\d,]+ simulated traces, fixed against random<"
        return re.search(title.encode(), data) is not None

    return _output(file, "leakage", symbol, unsigned)


def _output(file: Path, command: str, subject: str, unsigned: Callable[[bytes], bool]) -> Output:
    def earlier() -> list[str]:
        if not is_plain_file(file):
            return []
        data = file.read_bytes()
        same = signature(command, subject).encode() in data if _SIGNED in data else unsigned(data)
        return [file.name] if same or not data else []  # mktemp leaves an empty file to fill

    return Output(file.parent, f"`{command}` for {subject}", (file.name,), earlier)


def _png_has(
    data: bytes, colours: tuple[tuple[int, int, int], ...], pixels: tuple[int, int] | None = None
) -> bool:
    from matplotlib.image import imread

    try:
        image = (imread(io.BytesIO(data)) * 255).round()
    except (OSError, SyntaxError, ValueError):
        return False
    if image.ndim != 3 or pixels not in (None, image.shape[:2]):
        return False
    return all((image[..., :3] == colour).all(axis=-1).any() for colour in colours)


def _pdf_has(data: bytes, colours: tuple[tuple[int, int, int], ...]) -> bool:
    found = set()
    for stream in re.findall(rb"stream\n(.*?)\nendstream", data, re.S):
        with suppress(zlib.error):
            for fill in re.findall(rb"(0\.\d+)\s(0\.\d+)\s(0\.\d+)\srg", zlib.decompress(stream)):
                found.add(tuple(round(255 * float(part)) for part in fill))
    return found >= set(colours)

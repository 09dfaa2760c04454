"""How long the tool itself takes. Unlike the other tables, this one depends on the computer."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

from nttforge.driver.pool import usable_cores
from tools.benchmarks import table

COMMAND = (sys.executable, "-m", "nttforge.cli.main")
BUILDS = ("build mlkem_m4_fast", "build newhope1024_m4_fast", "build newhope1024_m0_fast")
EXPORT = "export newhope_usenix --target cortex-m4"
RINGS = (
    ("cortex-m4", 12289, 64),
    ("cortex-m4", 12289, 256),
    ("cortex-m4", 12289, 1024),
    ("cortex-m0", 12289, 1024),
    ("cortex-m4", 12289, 4096),
    ("cortex-m4", 1073692673, 4096),
)


class Cost(NamedTuple):
    wall: float
    cpu: float  # its child processes included
    megabytes: int  # the peak of any one of them


def _cost(folder: str, *arguments: object) -> Cost:
    command = [*COMMAND, *map(str, arguments)]
    environment = {**os.environ, "NTTFORGE_CACHE_DIR": os.path.join(folder, "cache")}
    quiet, start = subprocess.DEVNULL, time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    cpu = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - start, cpu, usage.ru_maxrss // 1024)


def _row(label: str, *commands: str) -> tuple[object, ...]:
    """The last command, with an empty cache and then again. The others prepare for it."""
    with tempfile.TemporaryDirectory() as folder:
        *_, cold, again = (_cost(folder, *words.split()) for words in (*commands, commands[-1]))
    return label, f"{cold.wall:.1f}", f"{cold.cpu:.1f}", cold.megabytes, f"{again.cpu:.1f}"


def building() -> str:
    rows = [_row(f"`{command}`", command) for command in BUILDS]
    rows.append(_row(f"`{EXPORT}`", f"{EXPORT} -o out"))
    for target, q, n in RINGS:
        new = f"new --q {q} --n {n} --target {target} -o ring.py"
        rows.append(_row(f"`build`: {target}, q={q}, n={n}", new, "build ring.py"))
    header = ("Command", "Seconds", "CPU seconds", "MB per process", "CPU seconds, cached")
    computer = f"{usable_cores()} {platform.machine()} cores, Python {platform.python_version()}"
    return f"{table(header, rows)}\n\nMeasured on {computer}."


SECTIONS = {"building": building}
SLOW = ("building",)

"""Digests of what is generated, to show that a change of structure leaves the output alone.

python tests/pinned/digests.py [--write] [PREFIX...]; the prefixes are drawn, options, harden,
refusal, symmetric and shipped. Nothing is assembled or proved.
"""

import hashlib
import json
import sys
from pathlib import Path

import nttforge
from nttcheck.errors import UserError
from nttcheck.spec.cores import CORES, Target
from nttforge.backend.allocate.state import Policy
from nttforge.backend.platform import SIZE, SPEED, Platform
from nttforge.cli.main import tune_interpreter
from nttforge.driver.emit import render
from nttforge.driver.pipeline import compile_units, generate
from nttforge.driver.unit import UnitRequest
from nttforge.kernels.catalogue import group_requests
from nttforge.resolve.loader import load_schedule, shipped_schedules

HERE = Path(__file__).parent
GROUPS = ("keccak", "keccak_lanes", "chacha", "products", "reconcile")


def of_schedule(schedule):
    try:
        unit = generate(schedule, "x")
    except UserError as error:
        return [error.status, error.message, error.why, error.fix]
    return [render(unit), [kernel.spills for kernel in unit.kernels]]


def of_group(group, core, rate):
    platform = Platform(Target(CORES[core]), Policy(), cycles_per_byte=rate)
    return render(compile_units([UnitRequest("x", group_requests(group, platform))])[0])


def cases():
    for name, text in json.loads((HERE / "cases.json").read_text()).items():
        yield name, of_schedule, [eval(text, vars(nttforge).copy())]
    for core in ("cortex-m0", "cortex-m3", "cortex-m4"):
        for group in GROUPS:
            for goal, rate in (("speed", SPEED), ("size", SIZE)):
                yield f"symmetric_{core}_{group}_{goal}", of_group, [group, core, rate]
    for name in shipped_schedules():
        yield f"shipped_{name}", of_schedule, [load_schedule(name).schedule]


def main(words):
    tune_interpreter()
    prefixes = tuple(word for word in words if word != "--write") or ("",)
    found = {
        name: hashlib.sha256(json.dumps(make(*arguments)).encode()).hexdigest()[:16]
        for name, make, arguments in cases()
        if name.startswith(prefixes)
    }
    file = HERE / "digests.json"
    pinned = json.loads(file.read_text()) if file.exists() else {}
    if "--write" in words:
        file.write_text(json.dumps(pinned | found, indent=0) + "\n")
        return 0
    changed = [name for name, digest in found.items() if pinned[name] != digest]
    print(f"{len(found)} cases; changed: {', '.join(changed) or 'none'}")
    return bool(changed) or not found


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

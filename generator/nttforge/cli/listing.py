"""nttforge list"""

import ast

from nttforge.cli.options import JsonOption
from nttforge.cli.output import print_json, print_table


def list_all(json: JsonOption = False) -> None:
    """Show the shipped schedules, the targets and the exports."""
    from nttcheck.spec.cores import CORES, Target
    from nttforge.exports.registry import EXPORTS
    from nttforge.resolve.loader import shipped_schedules
    from nttforge.targets import machine_for

    sections = {
        "schedules": {
            name: (ast.get_docstring(ast.parse(path.read_bytes())) or "").partition("\n")[0]
            for name, path in shipped_schedules().items()
        },
        "targets": {name: machine_for(Target(core)).needs for name, core in CORES.items()},
        "exports": {name: export.summary for name, export in EXPORTS.items()},
    }
    if json:
        print_json({**sections})
        return
    for number, (title, entries) in enumerate(sections.items()):
        if number:
            print()
        print_table(
            (title.capitalize(), ""), [(f"  {name}", text) for name, text in entries.items()]
        )

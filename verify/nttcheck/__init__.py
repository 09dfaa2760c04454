"""The checker: proves, tests and measures machine code against a contract."""

import time

IMPORTED_AT = time.time_ns()  # a source file that changed later may differ from the code that runs

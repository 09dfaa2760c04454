"""How long work reports what it is doing."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Step = Callable[[str], None]  # is given a few words at the start of each step
Progress = Callable[[int | None], AbstractContextManager[Step]]  # from the number of steps


def silently(total: int | None) -> AbstractContextManager[Step]:
    return nullcontext(lambda text: None)

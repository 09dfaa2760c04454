"""Test inputs that Hypothesis draws, and shrinks when they fail."""

import random
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import hypothesis
from hypothesis import strategies
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import NoSuchExample

from nttcheck.differential.cases import BACKGROUNDS, Arena, Case, Region, words_of
from nttcheck.spec.evaluation import Vector

_LOCK = threading.Lock()  # Hypothesis's home and its scanning are set for the whole process


def try_drawn_cases(arena: Arena, fails: Callable[[Case], bool], examples: int) -> None:
    """If one of them fails, the last call of `fails` is with the smallest case that does."""
    cases = strategies.tuples(*map(_drawn_words, arena.regions))
    profile = hypothesis.settings.get_profile("default")  # not one that our caller has loaded
    settings = hypothesis.settings(profile, max_examples=examples, database=None, deadline=None)
    with _LOCK, _temporary_home(), _without_scanning_modules(), suppress(NoSuchExample):
        hypothesis.find(cases, fails, settings=settings, random=random.Random(0))


def _drawn_words(region: Region) -> strategies.SearchStrategy[Vector]:
    """A background and a few chosen words: whole polynomials would shrink too slowly."""
    chosen = strategies.tuples(
        strategies.integers(0, region.largest.length - 1), strategies.integers(*region.range)
    )
    return strategies.builds(
        words_of,
        strategies.just(region),
        strategies.sampled_from(BACKGROUNDS),
        strategies.integers(0, 2**16),
        strategies.lists(chosen, max_size=8),
    )


@contextmanager
def _temporary_home() -> Iterator[None]:
    """Otherwise Hypothesis leaves a .hypothesis in the user's folder."""
    with tempfile.TemporaryDirectory(prefix="nttcheck-") as home:
        set_hypothesis_home_dir(home)
        try:
            yield
        finally:
            set_hypothesis_home_dir(None)


@contextmanager
def _without_scanning_modules() -> Iterator[None]:
    """Hypothesis parses every module outside site-packages, for numbers to draw.

    In a checkout that takes longer than the tests. It has no setting for this, so a private
    function is replaced. A version that lacks the function is left as it is.
    """
    providers: Any = sys.modules.get("hypothesis.internal.conjecture.providers")
    if not (hasattr(providers, "_get_local_constants") and hasattr(providers, "Constants")):
        yield
        return
    original = providers._get_local_constants
    providers._get_local_constants = providers.Constants  # which makes an empty collection
    try:
        yield
    finally:
        providers._get_local_constants = original

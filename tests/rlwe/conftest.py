from functools import cache

import pytest

from firmware.images import export
from nttforge.exports.bundle import Options


@pytest.fixture(scope="session")
def rlwe_export(tmp_path_factory):
    """The folder of an export, made once."""

    @cache
    def made(target, optimize):
        folder = tmp_path_factory.mktemp("rlwe") / "export"
        return export(["rlwe256"], Options(target, optimize), folder)

    return lambda target, optimize="speed": made(target, optimize)

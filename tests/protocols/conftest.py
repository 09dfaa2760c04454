import fcntl
import os
from contextlib import ExitStack
from functools import cache

import pytest
from protocols.builds import BUILDS
from protocols.runners import on_host, on_qemu

from firmware.images import export
from nttforge.exports.bundle import HOST, Options


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """Gives the folder of one of BUILDS, or of other names. Parallel runs make each only once."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root

    def folder(target, optimize="speed", names=None):
        names = names or BUILDS[target, optimize]
        path = root / "-".join((target, optimize, *names))
        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.exists():
                export(names, Options(target, optimize), path)
        return path

    return folder


@pytest.fixture(scope="session")
def runner_for(exported, tmp_path_factory):
    """Gives a running program that holds one of BUILDS: on the host, or under QEMU."""
    with ExitStack() as programs:

        @cache
        def runner(target, optimize="speed"):
            sources, folder = exported(target, optimize), tmp_path_factory.mktemp("server")
            if target == HOST:
                return programs.enter_context(on_host(sources, folder))
            return programs.enter_context(on_qemu(sources, folder, target))

        yield runner


@pytest.fixture
def host(runner_for):
    return runner_for(HOST)

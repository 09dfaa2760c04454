"""Tasks in other processes end as they would in this one."""

import os
import signal

import pytest

from nttcheck.errors import BadInput, CheckFailed
from nttforge.driver.workers import Task, Workers


def fail(message):
    raise BadInput(message, fix="mend it.")


def die():
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_error_is_that_of_the_first_task_whichever_ends_first(jobs):
    tasks = [Task("", abs, (1,)), Task("", fail, ("first",)), Task("", fail, ("second",), None, 9)]
    with pytest.raises(BadInput, match="first\n  fix: mend it"):
        Workers(jobs).run(tasks)


def test_a_failure_stops_the_other_workers():
    with pytest.raises(BadInput):
        Workers(2).run([Task("", fail, ("first",)), Task("", signal.pause, ())])


def test_tasks_run_in_other_processes_and_a_killed_one_is_explained():
    assert os.getpid() not in Workers(2).run([Task("", os.getpid, ())] * 2)
    with pytest.raises(CheckFailed, match="smaller --jobs"):
        Workers(2).run([Task("", die, ())] * 2)

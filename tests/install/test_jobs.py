import os

import pytest

from envsolve.errors import BadInput
from envsolve.files import read_text
from envsolve.install.jobs import Jobs, head_start


def is_alive(pid):
    return os.path.exists(f"/proc/{pid}")


def test_an_install_takes_the_worker_that_started_early_and_the_next_one_its_own():
    with head_start():
        pids = []
        for _ in range(2):
            with Jobs() as jobs:
                jobs.get_ready()
                assert jobs.call(eval, "'rattler' in __import__('sys').modules")
                pids.append(jobs.call(os.getpid))
    assert pids[0] != pids[1]
    assert not any(map(is_alive, pids))


def test_a_worker_with_nothing_left_to_do_ends_and_another_can_start():
    with Jobs() as jobs:
        first = jobs.call(os.getpid)
        jobs.keep_only(1)
        assert jobs.call(os.getpid) == first
        jobs.keep_only(0)
        assert not is_alive(first)
        assert jobs.call(os.getpid) != first


def test_a_step_that_ran_beside_the_caller_raises_its_failure():
    with Jobs() as jobs:
        wait = jobs.start(lambda: jobs.call(read_text, "absent"))
        with pytest.raises(BadInput, match="cannot read absent"):
            wait()

import queue
import threading

import pytest

from app.work.jobs import Job, JobQueue, JobState
from recon.result import Progress


class Task:
    """A job that runs until `done` is set or it is told to finish."""

    def __init__(self, name, endings, done=False):
        self.running, self.done = threading.Event(), threading.Event()
        if done:
            self.done.set()
        self.job = Job(
            name, self._work, lambda job, status: status.ended and endings.put((name, status.state))
        )

    def _work(self, should_finish):
        self.running.set()
        while not (self.done.wait(0.001) or should_finish()):
            yield Progress(0.5, "Working", 2.0, None, None)
        yield Progress(1, "Done", 1.0, 0, None)


@pytest.fixture
def jobs():
    with JobQueue() as jobs:
        yield jobs


@pytest.fixture
def endings():
    return queue.SimpleQueue()


def test_jobs_run_in_order_and_one_cancelled_while_waiting_never_starts(jobs, endings):
    first, second, third = Task("a", endings), Task("b", endings), Task("c", endings, done=True)
    for task in (first, second, third):
        jobs.submit(task.job)
    second.job.cancel()
    first.job.stop_and_keep()
    assert [endings.get() for _ in range(3)] == [
        ("a", JobState.DONE),
        ("b", JobState.CANCELLED),
        ("c", JobState.DONE),
    ]
    assert not second.running.is_set()


def test_a_short_call_does_not_wait_for_the_running_job(jobs, endings):
    jobs.submit((task := Task("long", endings)).job)
    task.running.wait()
    assert jobs.call(lambda: threading.current_thread().name).result() == "jobs"
    assert isinstance(jobs.call(lambda: 1 / 0).exception(), ZeroDivisionError)
    assert task.job.status.state is JobState.RUNNING


def test_a_filler_gives_way_to_a_job(jobs, endings):
    jobs.submit((filler := Task("filler", endings)).job, filler=True)
    filler.running.wait()
    jobs.submit(Task("job", endings, done=True).job)
    assert [endings.get(), endings.get()] == [("filler", JobState.CANCELLED), ("job", JobState.DONE)]


def test_closing_cancels_what_runs_and_what_waits(jobs, endings):
    for name in "ab":
        jobs.submit(Task(name, endings).job)
    jobs.close()
    assert [endings.get(), endings.get()] == [("a", JobState.CANCELLED), ("b", JobState.CANCELLED)]
    assert jobs.call(int).cancelled()


def test_the_misfit_curve_of_a_long_run_stays_short_and_keeps_both_ends(jobs, endings):
    def work(should_finish):
        yield from (Progress(step / 7000, "Fitting", 7001.0 - step, None, None) for step in range(7001))

    job = jobs.submit(Job("long", work, lambda job, status: status.ended and endings.put(status)))
    endings.get()
    misfits = [misfit for _, misfit in job.status.misfits]
    assert (len(misfits) <= 1000, misfits[0], misfits[-1]) == (True, 7001, 1)

"""Running a method on a capture. The window, the command line and notebooks share this loop."""

import importlib
import logging
import math
import re
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

import torch

from recon.capture import Capture
from recon.compute.default_device import default_device
from recon.compute.device import gpu_problem, on_the_card_only, pick_device
from recon.compute.exhaustion import is_out_of_memory
from recon.compute.replay import recordings
from recon.diagnosis import confirmed_slip
from recon.files.shared_calibration import lost_note
from recon.maps import estimate_from, result_from
from recon.memory import check_memory, ran_out
from recon.model.estimate import Estimate
from recon.model.observation import Observation, observe, surroundings
from recon.result import Progress, Result
from recon.settings import Settings
from recon.solvers.steps import Steps, veiled
from recon.trust import UNFINISHED, judge

Solver = Callable[[Observation, Settings, Estimate | None], Steps]
_PICTURE_EVERY_S = 0.3
_PICTURE_SHARE = 0.04  # of the time, at most, goes into pictures of the work so far
_CUDA_ERROR = re.compile("CUDA|cuFFT|cuDNN|cusolver")
_log = logging.getLogger(__name__)


def _solver(method: str) -> Solver:
    """Import only the method asked for: PadDH's libraries take seconds to load."""
    name = method.replace("-", "_")
    solver: Solver = getattr(importlib.import_module(f"recon.solvers.{name}"), name)
    return solver


def solve(
    capture: Capture,
    settings: Settings | None = None,
    *,
    start: Result | None = None,
    should_finish: Callable[[], bool] | None = None,
    pictures: bool = True,
) -> Iterator[Progress]:
    """Reconstruct step by step. The last report holds the result; to cancel, stop iterating.

    Once `should_finish` returns True, the work so far is judged and becomes the result.
    `start` is an earlier result of the same region, from which a slowly changing scene is followed.
    Without `pictures`, only the last report has a result and a misfit, which saves a little time.
    """
    settings = settings or Settings()
    device = pick_device(settings.device)
    unused = "" if settings.device or default_device() else gpu_problem()

    def run(device: torch.device, remark: str) -> Iterator[Progress]:
        with ExitStack() as stack:
            if device.type == "cuda":
                stack.enter_context(on_the_card_only(device))
                stack.enter_context(recordings())
            else:
                check_memory(capture, settings)
            reports = _solve_on(device, capture, settings, start, should_finish, pictures)
            yield from _remarked(reports, lost_note(capture), remark)

    with _lack_of_memory_named(capture, settings):
        try:
            yield from run(device, unused)
            return
        except RuntimeError as error:  # Leaving the handler lets go of the tensors that the traceback holds.
            if not (remark := _why_on_the_cpu(error)):
                raise
            _log.info("The solve on the GPU failed: %s", str(error))
        with suppress(RuntimeError):
            torch.cuda.empty_cache()
        for progress in run(torch.device("cpu"), remark):
            yield replace(progress, stage=f"{progress.stage}. {remark}")


def _why_on_the_cpu(error: RuntimeError) -> str:
    """Nothing for an error that is not the GPU's. cuFFT may call a lack of memory an internal error."""
    if not (
        isinstance(error, torch.OutOfMemoryError | torch.AcceleratorError) or _CUDA_ERROR.match(str(error))
    ):
        return ""
    what = "ran out of memory" if is_out_of_memory(error) else "reported an error"
    return f"The GPU {what}, so the CPU took over."


def _remarked(reports: Iterator[Progress], *remarks: str) -> Iterator[Progress]:
    """Add sentences to the last report's verdict."""
    for progress in reports:
        if (result := progress.result) and progress.fraction == 1:
            verdict = " ".join(filter(None, (result.verdict, *remarks)))
            progress = replace(progress, result=replace(result, verdict=verdict))
        yield progress


@contextmanager
def _lack_of_memory_named(capture: Capture, settings: Settings) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        traceback.clear_frames(error.__traceback__)  # or whoever keeps the error keeps the solver's arrays
        raise ran_out(capture, settings) from error


def _solve_on(
    device: torch.device,
    capture: Capture,
    settings: Settings,
    start: Result | None,
    should_finish: Callable[[], bool] | None,
    pictures: bool,
) -> Iterator[Progress]:
    began = time.perf_counter()
    yield (report := Progress(0, "Preparing", math.nan, None, None))
    context, wanted = surroundings(capture, settings.region)
    observation = observe(capture, context, device)
    warm = None if start is None else estimate_from(start, observation, wanted)
    picture, picture_due = None, 0.0
    for step in _solver(settings.method)(observation, settings, warm):
        if step.fraction == 1 or (should_finish and should_finish()):
            break
        if (now := time.perf_counter()) >= picture_due and pictures:
            picture = result_from(step.estimate(), UNFINISHED, capture.rig, settings, wanted)
            picture_due = now + max(_PICTURE_EVERY_S, (time.perf_counter() - now) / _PICTURE_SHARE)
        left = (now - began) * (1 / step.fraction - 1) if step.fraction > 0.02 else None
        report = Progress(step.fraction, step.stage, picture.misfit if picture else math.nan, left, picture)
        yield report
    estimate = step.estimate()
    judgement = judge(estimate, settings, wanted, step.fraction < 1)
    if step.fraction == 1 and settings.method != "backprop":
        looking = replace(report, stage="Looking for the cause of the misfit", seconds_left=None)
        if cause := (yield from veiled(confirmed_slip(capture, context, estimate, judgement), looking)):
            judgement = judgement.overruled(cause)
    result = result_from(estimate, judgement, capture.rig, settings, wanted)
    yield Progress(1, "Done", result.misfit, 0, replace(result, seconds=time.perf_counter() - began))


def reconstruct(capture: Capture, settings: Settings | None = None) -> Result:
    """Run a method to its end."""
    *_, progress = solve(capture, settings, pictures=False)
    assert progress.result is not None
    return progress.result


def estimate_seconds(capture: Capture, settings: Settings) -> float:
    """Return about how long a method will take on this machine, from a brief trial of its main work."""
    context, _ = surroundings(capture, settings.region)
    module = importlib.import_module(_solver(settings.method).__module__)
    shape = len(capture.frames), len(capture.rig.wavelengths_m), context.height, context.width
    device = pick_device(settings.device)
    if device.type == "cpu":
        check_memory(capture, settings)
    return float(module.expected_seconds(shape, settings, device))

"""Each graphics card's answer to a small known sample, against the CPU's."""

from collections.abc import Iterator

import torch

from app.gpu_check import check_card
from app.instrument.doctor.finding import Finding, Verdict
from recon.errors import DuoHoloError


def check_gpus() -> Iterator[Finding]:
    if not torch.cuda.is_available():
        yield Finding("GPU solve", Verdict.FAILED, "There is no GPU to check.")
        return
    for index in range(torch.cuda.device_count()):
        subject = f"GPU solve on cuda:{index}"
        try:
            check = check_card(index)
        except DuoHoloError as error:
            yield Finding(subject, Verdict.FAILED, str(error))
            continue
        text = f"{check.apart_nm:.2g} nm from the CPU's map; {check.gpu_s:.1f} s against {check.cpu_s:.1f} s."
        if not check.agrees:
            yield Finding(subject, Verdict.FAILED, f"{text} That is too far, so this card will not be used.")
        elif not check.graphs:
            yield Finding(subject, Verdict.NOTE, f"{text} CUDA graphs went wrong, and are now off.")
        else:
            yield Finding(subject, Verdict.OK, text)

"""Knowing a lack of memory, which each library reports in its own way. This does not import torch."""

import re

from recon.errors import DuoHoloError

_WORDS = re.compile(
    "|".join(
        (
            "DefaultCPUAllocator",  # torch, on the host
            "std::bad_alloc|bad allocation",  # C++, under GCC and under MSVC
            "Insufficient memory",  # OpenCV
            "ot enough memory",  # MKL's FFT
            "out of memory",  # torch's CUDA allocator, and CUDA itself
            "ALLOC(ATION)?_FAILED",  # cuFFT, cuBLAS and cuDNN
        )
    )
)


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, DuoHoloError):  # It may quote any words, and says what is wrong itself.
        return False
    named = isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"
    return named or bool(_WORDS.search(str(error)))

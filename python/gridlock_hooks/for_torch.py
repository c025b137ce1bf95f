"""PyTorch's own kernels ship without PTX, so each of its operators runs as its CPU twin."""

import os
from types import ModuleType

from .settings import COMMAND, require_version, use_own_cache


def before_import() -> None:
    use_own_cache("TORCH_EXTENSIONS_DIR")
    use_own_cache("TORCHINDUCTOR_CACHE_DIR")
    # The caching allocator would hide the bounds and the lifetime of each tensor.
    os.environ.pop("PYTORCH_ALLOC_CONF", None)
    os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "backend:cudaMallocAsync"
    # Extensions are built as under `gridlock build`.
    os.environ["GRIDLOCK_BUILD"] = str(COMMAND)
    os.environ["CCACHE_DISABLE"] = "1"
    # Its pool of compilers is so slow to end that pytest-xdist may kill the process first.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    # It then tunes with Triton's do_bench, which runs each configuration once.
    os.environ["TORCHINDUCTOR_USE_EXPERIMENTAL_BENCHMARKER"] = "0"
    # That launcher reads machine code.
    os.environ["TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER"] = "0"


def after_import(torch: ModuleType) -> None:
    if torch.version.cuda is None:
        return
    require_version("PyTorch", torch.__version__, (2, 9), 3)
    # These have no twins. Without them PyTorch composes the same results of operators that do.
    torch.backends.cudnn.enabled = False
    torch.backends.cuda.enable_flash_sdp(False)
    torch.backends.cuda.enable_mem_efficient_sdp(False)
    torch.backends.cuda.enable_cudnn_sdp(False)
    # A backward pass then has the line of its caller.
    torch.autograd.set_multithreading_enabled(False)

    from . import twins

    twins.register()

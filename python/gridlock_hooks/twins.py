"""Runs an ATen operator by its CPU kernel, in place on the device's memory."""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map

from . import operands, process

CPU = torch.device("cpu")
# Their CUDA forms only make calls of the runtime.
WITHOUT_KERNELS = {
    "_fused_sdp_choice",
    "_local_scalar_dense",
    "_pin_memory",
    "empty",
    "empty_strided",
    "is_pinned",
    "is_set_to",
    "record_stream",
    "resize_",
    "set_",
}
# On a GPU too, the host waits for these, since it needs their result or its size.
WAITING = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
# The CPU would round each partial sum of halves, where a GPU keeps floats.
SUMMING_IN_FLOATS = {"aten::native_layer_norm_backward"}
# Only CUDA has their forms with an `out_dtype`.
PRODUCTS = {"aten::mm", "aten::bmm", "aten::addmm", "aten::baddbmm"}
LIBRARY = torch.library.Library("aten", "IMPL")


def is_on_device(value: object) -> bool:
    return isinstance(value, torch.Tensor) and bool(value.is_cuda)


def boxes_of(tensor: torch.Tensor, writes: bool) -> Iterator[operands.Box]:
    size = tensor.element_size()
    return operands.boxes_of(tensor.data_ptr(), size, tensor.shape, tensor.stride(), writes)


def view_from_cpu(tensor: torch.Tensor) -> torch.Tensor:
    view = torch.empty(0, dtype=tensor.dtype, device=CPU)
    if tensor.numel() == 0:
        return view.new_empty(tensor.shape)
    memory = tensor.untyped_storage()
    start = operands.bytes_at(memory.data_ptr())
    storage = torch._C._construct_storage_from_data_pointer(start, CPU, memory.nbytes())
    view.set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())
    torch._C._set_conj(view, tensor.is_conj())
    torch._C._set_neg(view, tensor.is_neg())
    return view


@contextlib.contextmanager
def drawing_from(generator: torch.Generator) -> Iterator[None]:
    """The CPU's numbers follow from a CUDA generator's state, which moves on."""
    saved, offset = torch.get_rng_state(), generator.get_offset()
    torch.default_generator.manual_seed(hash((generator.initial_seed(), offset)))
    generator.set_offset(offset + 4)
    try:
        yield
    finally:
        torch.set_rng_state(saved)


def multiply_in_floats(name: str, given: dict[str, Any]) -> Any:
    dtype, out = given.pop("out_dtype"), given.pop("out", None)
    floats = tree_map(lambda x: x.float() if isinstance(x, torch.Tensor) else x, given)
    result = operator(name)(**floats).to(dtype)
    return result if out is None else out.resize_(result.shape).copy_(result)


class Call:
    """One call of an operator."""

    def __init__(self, op: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        self.op = op
        self.name = str(op._schema.name)
        names = (formal.name for formal in op._schema.arguments)
        self.given = dict(zip(names, arguments, strict=False)) | options
        self.tensors = list(filter(is_on_device, tree_leaves(self.given)))
        self.written = {
            id(tensor): tensor
            for formal in op._schema.arguments
            if formal.alias_info is not None and formal.alias_info.is_write
            for tensor in filter(is_on_device, tree_leaves(self.given.get(formal.name)))
        }
        self.device = self.tensors[0].device if self.tensors else self.given.get("device")
        self.stream = torch.cuda.current_stream(self.device)
        self.views: dict[int, torch.Tensor] = {}

    def run(self) -> Any:
        if any(tensor.device != self.device for tensor in self.tensors) and "copy" not in self.name:
            raise RuntimeError(f"Expected all tensors to be on the same device, in {self.name}")
        self.state([(tensor, id(tensor) in self.written) for tensor in self.tensors])
        self.views = {id(tensor): view_from_cpu(tensor) for tensor in self.tensors}
        dtype = self.tensors[0].dtype if self.name in SUMMING_IN_FLOATS else None
        if dtype in (torch.float16, torch.bfloat16):
            self.views = {key: view.float() for key, view in self.views.items()}
            result = self.lift(tuple(x if x is None else x.to(dtype) for x in self.compute()))
        else:
            result = self.lift(self.compute())
        if self.waits():
            self.stream.synchronize()
        return result

    def waits(self) -> bool:
        if self.name == "aten::index":  # the size depends on the data only with a mask
            return any(tensor.dtype == torch.bool for tensor in self.tensors[1:])
        return not WAITING.isdisjoint(self.op.tags)

    def state(self, accesses: list[tuple[torch.Tensor, bool]]) -> None:
        if boxes := [box for tensor, writes in accesses for box in boxes_of(tensor, writes)]:
            with torch.cuda.device(self.device):
                operands.operate(self.name, self.stream.cuda_stream, boxes)

    def lower(self, value: Any) -> Any:
        if isinstance(value, torch.device):
            return CPU
        return None if isinstance(value, torch.Generator) else self.views.get(id(value), value)

    def compute(self) -> Any:
        lowered = tree_map(self.lower, self.given)
        if self.name in PRODUCTS and "out_dtype" in lowered:
            return multiply_in_floats(self.name, lowered)
        takes_numbers = torch._C._should_allow_numbers_as_tensors(self.name.removeprefix("aten::"))
        for formal in () if takes_numbers else self.op._schema.arguments:
            # The dispatcher hands a tensor that stands for a number over as that number.
            value = lowered.get(formal.name)
            if str(formal.type) == "Tensor" and isinstance(value, int | float | complex):
                dtype = torch.result_type(self.tensors[0], value)
                lowered[formal.name] = torch.scalar_tensor(value, dtype=dtype, device=CPU)
        with contextlib.ExitStack() as stack:
            if torch.Tag.nondeterministic_seeded in self.op.tags:
                default = torch.cuda.default_generators[self.stream.device_index]
                stack.enter_context(drawing_from(self.given.get("generator") or default))
            try:
                return self.op(**lowered)
            except NotImplementedError as error:
                process.refuse(f"the operator {self.name} has no CPU twin here: {error}")

    def lift(self, result: Any) -> Any:
        """Moves what the twin made anew to the device."""
        known = {id(self.views[id(tensor)]): tensor for tensor in self.tensors}
        copies = []
        for key, tensor in self.written.items():
            if tensor.numel() == 0:  # an `out` that the twin has given its size
                copies.append((tensor.resize_(self.views[key].shape), self.views[key]))

        def on_device(value: Any) -> Any:
            if not isinstance(value, torch.Tensor) or id(value) in known:
                return known.get(id(value), value)
            tensor = torch.empty_like(value, device=self.stream.device)
            copies.append((tensor, value))
            return tensor

        result = tree_map(on_device, result)
        self.state([(tensor, True) for tensor, _ in copies])
        for tensor, value in copies:
            view_from_cpu(tensor).copy_(value)
        return result


@functools.cache
def operator(full_name: str) -> Any:
    name, _, overload = full_name.removeprefix("aten::").partition(".")
    return getattr(getattr(torch.ops.aten, name), overload or "default")


def twin_of(full_name: str) -> Callable[..., Any]:
    def run(*arguments: Any, **options: Any) -> Any:
        has_twin = torch._C._dispatch_has_computed_kernel_for_dispatch_key(full_name, "CPU")
        if not has_twin and full_name.partition(".")[0] not in PRODUCTS:
            process.refuse(f"the operator {full_name} is not supported, since it has no CPU twin")
        with torch._C.DisableTorchFunction():
            return Call(operator(full_name), arguments, options).run()

    return run


def register_copy() -> None:
    """A copy that needs no kernel stays a cudaMemcpyAsync, which hands undefined bytes on."""
    usual, twin = torch.library.get_kernel("aten::copy_", "CUDA"), twin_of("aten::copy_")

    def form(tensor: torch.Tensor) -> tuple[object, ...]:
        return tensor.dtype, tensor.shape, tensor.is_conj(), tensor.is_neg()

    def copy(keys: Any, to: Any, source: Any, non_blocking: bool = False) -> Any:
        if not isinstance(source, torch.Tensor):
            return to.fill_(source)
        is_plain = form(to) == form(source) and to.is_contiguous() and source.is_contiguous()
        if is_plain or not (to.is_cuda and source.is_cuda):
            return usual.call_boxed(keys, to, source, non_blocking)
        return twin(to, source)

    LIBRARY.impl("copy_", copy, "CUDA", with_keyset=True)


def register() -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of each kernel that is replaced
        register_copy()
        for full_name in torch._C._dispatch_get_registrations_for_dispatch_key("CUDA"):
            space, _, name = full_name.partition("::")
            if space != "aten" or name.partition(".")[0] in WITHOUT_KERNELS or name == "copy_":
                continue
            results = torch._C._get_schema(*full_name.partition(".")[::2]).returns
            is_view = any(r.alias_info is not None and not r.alias_info.is_write for r in results)
            if not is_view:
                LIBRARY.impl(name, twin_of(full_name), "CUDA")

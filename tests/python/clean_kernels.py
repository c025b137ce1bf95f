"""Correct programs, which pytest runs under gridlock. Each compares the device with the CPU."""

import cupy as cp
import numpy as np
import pytest
import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from numba import cuda
from torch.testing import assert_close
from triton.language.extra import libdevice


def resized_out(x):
    return torch.add(x, 1, out=x.new_empty(0))


def strided_out(x):
    whole = torch.zeros_like(x)
    torch.mul(x[:, ::2], 3, out=whole[:, 1::2])
    return whole


def scattered(x):
    x = x.clone()
    x[x > 0] = 2
    x[torch.tensor([0, 3], device=x.device)] += 1
    return x


OPERATORS = {
    "arithmetic": lambda x: (x * 2 + 1).exp() / 3 - x.abs() ** 2 % 0.5,
    "integers": lambda x: (x.mul(9).long() & 5) // 2 + torch.arange(8, device=x.device),
    "products": lambda x: torch.addmm(x, x, x.t()) + torch.bmm(x[None], x[None])[0],
    "halves": lambda x: (x.half() @ x.half()).bfloat16().float(),
    "reductions": lambda x: torch.stack([x.sum(0), x.max(1).values, x.cumsum(0)[3], x.std(1)]),
    "sizes from data": lambda x: torch.cat([x[x > 0], x.gt(0).nonzero().flatten().float()]),
    "permutations": lambda x: x.view(2, 2, 4, 4).permute(3, 1, 0, 2)[::2, :, :, 1::2].contiguous(),
    "convolution": lambda x: F.conv2d(x[None, None], x[None, None, :3, :3]),
    "attention": lambda x: F.scaled_dot_product_attention(*[x[None, None]] * 3, is_causal=True),
    "norms": lambda x: F.layer_norm(x, [8]) + F.rms_norm(x, [8]) + x.softmax(1) + F.gelu(x),
    "complex": lambda x: torch.view_as_real(torch.complex(x, x.t()).conj().resolve_conj()),
    "resized out": resized_out,
    "strided out": strided_out,
    "scattered": scattered,
}


@pytest.mark.parametrize("name", OPERATORS)
def test_an_operator_gives_what_the_cpu_does(name):
    x = torch.randn(8, 8)
    assert_close(OPERATORS[name](x.cuda()).cpu(), OPERATORS[name](x))


def test_training_gives_what_the_cpu_does():
    def train(device):
        torch.manual_seed(1)
        layers = torch.nn.Embedding(9, 8), torch.nn.Linear(8, 4), torch.nn.BatchNorm1d(4)
        model = torch.nn.Sequential(*layers).to(device)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
        for _ in range(2):
            words = torch.arange(8, device=device)
            F.cross_entropy(model(words), words % 4).backward()
            optimizer.step()
        return [weights.detach().cpu() for weights in model.parameters()]

    assert_close(train("cuda"), train("cpu"))


def test_a_gradient_of_halves_is_summed_in_floats():
    bias = torch.zeros(8, dtype=torch.bfloat16, device="cuda", requires_grad=True)
    x = torch.randn(4096, 8, dtype=torch.bfloat16, device="cuda")
    F.layer_norm(x, [8], torch.ones_like(bias), bias).backward(torch.ones_like(x))
    assert bias.grad.tolist() == [4096] * 8


def test_generators_repeat_and_leave_the_cpus_alone():
    def draw(seed):
        torch.manual_seed(seed)
        first = torch.randn(9, device="cuda")
        return first.tolist(), F.dropout(first).tolist(), torch.randn(9, device="cuda").tolist()

    assert draw(1) == draw(1) != draw(2)
    assert draw(1)[0] != draw(1)[2]
    assert torch.equal(torch.get_rng_state(), torch.manual_seed(1).get_state())


def test_streams_may_write_alternate_columns():
    x = torch.zeros(64, 64, device="cuda")
    streams = [torch.cuda.Stream(), torch.cuda.Stream()]
    for column, stream in enumerate(streams):
        stream.wait_stream(torch.cuda.default_stream())
        with torch.cuda.stream(stream):
            x[:, column::2] = column
    torch.cuda.synchronize()
    assert x.sum().item() == 64 * 32


@triton.jit
def normalize(values, WIDTH: tl.constexpr):
    at = values + tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    row = tl.load(at)
    tl.store(at, libdevice.tanh(row / tl.log(tl.sum(row))))  # both have branches


@pytest.mark.parametrize("width", [1, 8, 32, 64, 1024])
def test_a_small_tile_is_changed_in_place(width):
    x = torch.rand(3, width) + 2
    on_device = x.cuda()
    normalize[(3,)](on_device, width)
    assert_close(on_device.cpu(), (x / x.sum(1, keepdim=True).log()).tanh())


@triton.autotune([triton.Config({"TILE": tile}) for tile in (32, 64)], key=[])
@triton.jit
def product(a, b, c, runs, SIDE: tl.constexpr, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns, steps = tl.arange(0, SIDE)[None, :], tl.arange(0, 32)
    sums = tl.zeros((TILE, SIDE), tl.float32)
    for k in range(0, SIDE, 32):
        left = tl.load(a + rows * SIDE + k + steps[None, :])
        sums = tl.dot(left, tl.load(b + (k + steps[:, None]) * SIDE + columns), sums)
    tl.store(c + rows * SIDE + columns, sums)
    tl.atomic_add(runs, 1, mask=tl.program_id(0) == 0)


def test_autotuning_runs_each_configuration_once():
    a, b = torch.randint(-3, 4, (2, 128, 128), device="cuda").half()
    c, runs = torch.empty(128, 128, device="cuda"), torch.zeros(1, device="cuda").int()
    product[lambda options: (128 // options["TILE"],)](a, b, c, runs, 128)
    assert torch.equal(c, a.float() @ b.float())
    assert runs.item() == 3  # and then the chosen one


def test_tritons_binding_finds_cublaslt():
    a, b, c = torch.randint(-3, 4, (3, 32, 32), device="cuda").half()
    workspace = torch.empty(1 << 20, dtype=torch.uint8, device="cuda")
    triton._C.libtriton.nvidia.cublas.CublasLt(workspace).matmul(a, b, c)
    assert torch.equal(c, a @ b.t())


def test_a_product_of_halves_can_keep_its_floats():
    a = torch.full((4, 3), 1025.0, device="cuda").half()
    product = torch.mm(a, a.t(), out_dtype=torch.float32)
    assert product.tolist() == [[3 * 1025**2] * 4] * 4


def test_compiled_code_gives_what_eager_code_does():
    def function(x):
        return (x.sin() * 2).softmax(1).sum(0)

    x = torch.randn(8, 40, device="cuda")
    assert_close(torch.compile(function)(x), function(x))


def test_cupy_runs_its_own_and_elementwise_kernels():
    x = cp.arange(1000, dtype=cp.float32)
    doubled = cp.ElementwiseKernel("T x", "T y", "y = 2 * x", "doubled")(x)
    assert (doubled + 1).sum().item() == 1000 * 1000


def test_numba_runs_a_kernel():
    @cuda.jit
    def count(out):
        out[cuda.grid(1)] = cuda.grid(1)

    out = cuda.device_array(64, np.int32)
    count[2, 32](out)
    assert out.copy_to_host().tolist() == list(range(64))

"""The Triton recurrence: on a GPU if there is one, and otherwise in Triton's interpreter."""

import os
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from tests.kernels.test_gru import one_episode_at_a_time, outputs_and_gradients

pytest.importorskip("triton")
pytestmark = pytest.mark.gpu


def through_triton(gru, inputs, lengths):
    from cd3t.kernels.gru_triton import Recurrence

    device = "cuda" if torch.cuda.is_available() else "cpu"
    w_input, w_hidden, b_input, b_hidden = (each.to(device) for each in gru.parameters())
    padded = F.pad(inputs.to(device), (0, 0, 0, 0, 0, 3), value=9.0)  # rows past the last episode
    hidden = Recurrence.apply(
        F.linear(padded, w_input, b_input), w_hidden, b_hidden, lengths.to(device)
    )
    assert not hidden[-3:].any()
    return hidden[:-3].cpu()


@pytest.mark.parametrize(
    ("lengths", "agents", "width"), [([1], 1, 16), ([3, 9, 1, 6], 5, 64), ([4, 2], 27, 32)]
)
def test_matches_torch_gru(lengths, agents, width):
    torch.manual_seed(0)
    gru, lengths = nn.GRU(10, width), torch.tensor(lengths)
    inputs, upstream = (torch.randn(int(lengths.sum()), agents, each) for each in (10, width))
    expected = outputs_and_gradients(one_episode_at_a_time, gru, inputs, lengths, upstream)
    found = outputs_and_gradients(through_triton, gru, inputs, lengths, upstream)
    torch.testing.assert_close(found, expected, atol=2e-5, rtol=1e-5)


COMPILE = """
import triton
from triton.backends.compiler import GPUTarget
from cd3t.kernels import gru_triton

for kernel in (gru_triton._forward, gru_triton._backward):
    kinds = dict.fromkeys(kernel.arg_names, "*fp32") | {"starts": "*i64", "lengths": "*i64"}
    kinds |= {"agents": "i32", "WIDTH": "constexpr", "AGENTS": "constexpr"}
    source = triton.compiler.ASTSource(kernel, kinds, {"WIDTH": 64, "AGENTS": 16})
    options = {"num_warps": gru_triton.WARPS}
    print(triton.compile(source, GPUTarget("cuda", 90, 32), options).metadata.shared)
"""


def test_compiles_for_an_h100_within_an_older_cards_shared_memory():
    environment = {**os.environ, "TRITON_INTERPRET": "0"}
    printed = subprocess.check_output([sys.executable, "-c", COMPILE], env=environment, text=True)
    assert [int(size) <= 64 * 1024 for size in printed.split()] == [True, True]

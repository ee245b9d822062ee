import pytest
import torch

from cd3t import kernels
from cd3t.kernels.choices import masked_argmax


@pytest.mark.parametrize("path", ["fused", "plain"])
def test_the_first_of_the_best_allowed_choices(path):
    values = torch.tensor([[[9.0, -2, -1, -1], [1, 3, 3, 2], [4, 5, 6, 7]]], requires_grad=True)
    allowed = torch.tensor([[[0, 1, 1, 1], [1, 1, 1, 1], [0, 0, 0, 0]]]).bool()
    with kernels.using(path):
        assert masked_argmax(values, allowed).tolist() == [[2, 1, 0]]
        assert masked_argmax(values, allowed[0, 0]).tolist() == [[2, 1, 3]]


def test_the_kernel_agrees_with_pytorch_on_strided_views():
    torch.manual_seed(0)
    values, allowed = torch.randn(11, 5, 40).permute(2, 1, 0), (torch.rand(40, 1, 11) < 0.5)
    allowed = allowed.expand_as(values)
    expected = values.masked_fill(~allowed, -torch.inf).argmax(-1)
    assert torch.equal(masked_argmax(values, allowed), expected)

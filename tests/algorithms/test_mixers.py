import math

import pytest
import torch

from cd3t.nets.mixers import AttentionMixer, Joint, QMixer
from tests.support.toys import toy_spec

SPEC = toy_spec(agents=3, actions=5)


def qmixer():
    return QMixer(SPEC, 4, width=2, hyper_width=8)


def attention():
    return AttentionMixer(SPEC, 4, heads=2, key_width=3, hyper_width=8, bias_width=8)


@pytest.fixture
def joint():
    torch.manual_seed(0)
    q = torch.randn(50, 3, requires_grad=True)
    return Joint(q, torch.randint(5, (50, 3)), torch.randn(5, 4), torch.randn(50, 9))


@pytest.mark.parametrize("make", [qmixer, attention])
def test_the_joint_value_rises_with_each_agents_value(make, joint):
    (slopes,) = torch.autograd.grad(make()(joint).sum(), joint.q)
    assert (slopes > 0).all()


def test_qmix_by_hand():
    mixer = qmixer()
    for parameter in mixer.parameters():
        parameter.data.zero_()
    mixer.w_in[-1].bias.data = torch.tensor([1.0, -2, -3, 0, 0, 1])
    mixer.b_in.bias.data = torch.tensor([1.0, -1])
    mixer.w_out[-1].bias.data = torch.tensor([-2.0, 3])
    mixer.b_out[-1].bias.data.fill_(5)
    joint = Joint(
        torch.tensor([[1.0, 2, -4]]), torch.zeros(1, 3).long(), torch.eye(5), torch.ones(1, 9)
    )
    # The hidden units get 1 + 6 + 0 + 1 = 8 and 2 + 0 - 4 - 1 = -3.
    assert mixer(joint).item() == pytest.approx(2 * 8 + 3 * (math.exp(-3) - 1) + 5)


def test_attention_equals_equations_7_and_8_written_as_loops(joint):
    mixer = attention()
    for found, q, choice, state in zip(
        mixer(joint), joint.q, joint.choice, joint.state, strict=True
    ):
        queries = mixer.query(mixer.state_features(state).relu()).relu().view(2, 3)
        keys = mixer.key(joint.representations[choice]).view(3, 2, 3)
        expected = mixer.bias(state)
        for head in range(2):
            odds = [torch.exp(keys[i, head] @ queries[head] / math.sqrt(3)) for i in range(3)]
            credited = sum(odds[i] / sum(odds) * q[i] for i in range(3))
            expected = expected + mixer.head_weight(state)[head].abs() * credited
        torch.testing.assert_close(found, expected)

import itertools
import math

import pytest
import torch

from cd3t.nets.attention_mixers import AttentionMixer, Qatten, QPlex
from cd3t.nets.mixers import Joint, QMixer
from tests.support.toys import toy_spec

SPEC = toy_spec(agents=3, actions=5)


def qmixer():
    return QMixer(SPEC, 4, width=2, hyper_width=8)


def attention():
    return AttentionMixer(SPEC, 4, heads=2, key_width=3, hyper_width=8, bias_width=8)


def keyed_by_the_choice_taken():
    """The paper's letter: every choice passes for the greedy one."""
    mixer = attention()
    return lambda joint: mixer(joint._replace(values=torch.eye(5)[joint.choice]))


def qatten():
    return Qatten(SPEC, 4, heads=2, key_width=3, hyper_width=8)


def joint_of(q, choice, representations, state):
    """A greedy choice."""
    values = torch.eye(5)[choice]
    return Joint(q, choice, representations, state, values, values >= 0, {})


@pytest.fixture
def joint():
    torch.manual_seed(0)
    q = torch.randn(50, 3, requires_grad=True)
    return joint_of(q, torch.randint(5, (50, 3)), torch.randn(5, 4), torch.randn(50, 9))


@pytest.mark.parametrize("make", [qmixer, attention, qatten])
def test_the_joint_value_rises_with_each_agents_value(make, joint):
    (slopes,) = torch.autograd.grad(make()(joint).sum(), joint.q)
    assert (slopes > 0).all()


def test_qmix_by_hand():
    mixer = qmixer()
    for parameter in mixer.parameters():
        parameter.data.zero_()
    mixer.w_in.bias.data = torch.tensor([1.0, -2, -3, 0, 0, 1])
    mixer.first_layers.bias.data[-2:] = torch.tensor([1.0, -1])
    mixer.w_out.bias.data = torch.tensor([-2.0, 3])
    mixer.b_out.bias.data.fill_(5)
    joint = joint_of(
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


def qplex():
    return QPlex(SPEC, 4, 2, 3, 8, True, logit_penalty=0, kernels=4, kernel_layers=2)


@pytest.mark.parametrize(
    ("make", "keeps_igm"), [(qplex, True), (attention, True), (keyed_by_the_choice_taken, False)]
)
def test_whether_the_agents_best_actions_are_the_best_joint_action(make, keeps_igm):
    torch.manual_seed(0)
    mixer, agrees = make(), []
    every_choice = torch.tensor(list(itertools.product(range(5), repeat=3)))
    for _ in range(50):
        values, state = torch.randn(3, 5).expand(125, 3, 5), 3 * torch.randn(9).expand(125, 9)
        q = values.gather(-1, every_choice[..., None])[..., 0]
        joint = Joint(q, every_choice, 3 * torch.randn(5, 4), state, values, values < 99, {})
        agrees.append(torch.equal(every_choice[mixer(joint).argmax()], values[0].argmax(-1)))
    assert all(agrees) == keeps_igm

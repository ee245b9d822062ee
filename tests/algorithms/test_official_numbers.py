"""Our losses against those that each method's official code gave, with equal weights.

docs/baselines.md names the commits. The official code was changed only where that page lists a
difference that reaches this batch: CDS's penalty leaves out the row after the last step, and
ACORM's target network starts at the first.
"""

import pytest
import torch

from cd3t.algorithms import kmeans
from cd3t.conformance.case import inputs_of, value_and_gradients
from tests.algorithms.fixed import fixed_batch, fixed_dt2gs_outputs, fixed_method

# The method, its objective, the loss, and the norm of its gradient.
OFFICIAL = [
    ("algo=qmix", "td", 168.9866, 535.3134),
    ("algo=qmix recipe=tuned algo.aims=false", "td", 63.35744, 285.8864),
    ("algo=qatten recipe=tuned", "td", 2.383543, 4.240689),
    ("algo=qtran", "td", 10.40546, 61.17137),
    ("algo=qplex", "td", 7.615498, 16.10226),
    ("algo=cds map=6h_vs_8z", "td", 26.59252, 61.68188),
    ("algo=cds map=6h_vs_8z", "predictors", 80.77669, 28.30923),
    ("algo=rode algo.replay_epsilon=0", "td", 498.7541, 2661.694),
    ("algo=rode algo.replay_epsilon=0", "representations", 25.23077, 44.45961),
    ("algo=gomarl", "td", 471.4568, 844.6396),
    ("algo=acorm", "decoder", 0.9635779, 0.4689411),
    ("algo=acorm", "contrast", 1.02398, 0.06644158),
    ("algo=acorm", "td", 208.3562, 1101.254),
]


@pytest.mark.parametrize(("overrides", "name", "loss", "gradient_norm"), OFFICIAL)
def test_losses_and_gradients(overrides, name, loss, gradient_norm, monkeypatch):
    monkeypatch.setattr(kmeans, "RESTARTS", 200)  # so that both find the best clusters
    objective = fixed_method(overrides).objectives()[name]
    value, *gradients = value_and_gradients(objective, inputs_of(objective, fixed_batch()))
    assert value.item() == pytest.approx(loss, rel=1e-5)
    norm = torch.cat([each.flatten() for each in gradients]).double().norm()
    assert norm.item() == pytest.approx(gradient_norm, rel=1e-4)


def test_dt2gs_log_probabilities_values_and_reconstruction_errors():
    found = fixed_dt2gs_outputs(fixed_method("algo=dt2gs"), fixed_batch())
    expected = [-1.830499, 0.5527651, 6.070697, 89.70023]
    assert [each.item() for each in found] == pytest.approx(expected, rel=1e-5)

"""The properties that users can test their own methods for, over every method of ours."""

import shutil
import sys
from collections import Counter

import pytest

from cd3t.cli import CONF
from cd3t.conformance.case import Case
from cd3t.conformance.test_acting import *  # noqa: F403
from cd3t.conformance.test_losses import *  # noqa: F403
from cd3t.conformance.test_runs import *  # noqa: F403
from cd3t.errors import UserError
from tests.support.runs import METHODS, QUIET, SMOKE, built, run, summary

SPECIAL = {
    # ACORM's targets are soft. Without that rate, the usual copies must hold.
    ("algo=acorm", "targets_stand_still"): ["algo.target_rate=0"],
    ("algo=acorm_oc", "targets_stand_still"): ["algo.target_rate=0"],
    # With a cluster for each of three agents, rounding decides if two alike histories are parted.
    ("algo=acorm", "fused_kernels"): ["algo.clusters=2"],
    # Smaller networks keep the slowest methods' runs quick.
    ("algo=acorm", "learns"): ["algo.embedding_dim=16", "algo.role_dim=16", "algo.heads=1"],
    ("algo=acorm_oc", "learns"): ["algo.embedding_dim=16", "algo.role_dim=16", "algo.heads=1"],
    ("algo=cds", "learns"): ["algo.predictor_width=16"],
    ("algo=dt2gs", "learns"): ["algo.epochs=8", "algo.width=16", "algo.decay_steps=100000"],
    ("algo=dt2gs", "weights_follow"): ["algo.width=16"],
}


@pytest.fixture(params=[*METHODS, "algo=cd3t recipe=tuned", "algo=qmix recipe=tuned"])
def method(request):
    extra = [
        override
        for (name, test), overrides in SPECIAL.items()
        if name == request.param and test in request.node.name
        for override in overrides
    ]
    return Case(*request.param.split(), *extra)


def test_only_acorm_trains_a_tensor_with_two_optimisers(method):
    algorithm = method.built()[1]
    owners = Counter(p for each in algorithm.objectives().values() for p in each.parameters())
    assert (max(owners.values()) > 1) == ("acorm" in method.overrides[0])


def test_the_example_of_a_users_method_conforms_trains_and_is_reported(tmp_path):
    project = shutil.copytree(CONF.parent / "examples" / "own_method", tmp_path / "project")
    own = ("--config-dir", "conf", "algo=hysteretic")
    checked = run(project, "conformance", *own)
    assert checked.returncode == 0, checked.stdout
    assert "skipped" not in checked.stdout

    assert run(project, "train", "-m", *own, *SMOKE, *QUIET, "name=mine").returncode == 0
    (job,) = project.glob("multirun/mine/algo*")
    assert summary(job)["parameters"]["mixer"] == 49 * 3
    reported = run(project, "report", "runs=multirun/mine")
    assert (reported.returncode, reported.stdout.split()) == (0, ["report/index.html"])
    assert "hysteretic" in (project / "report" / "smac-sim" / "final_scores.csv").read_text()


@pytest.mark.parametrize("key", ["algo._target_", "algo.mixer._target_"])
@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (None, "No module named 'unfinished'"),
        ("import not_installed", "No module named 'not_installed'"),
        ("class Mine", "SyntaxError.*unfinished.py"),
        ("", "no attribute 'Mine'|No module named 'unfinished.Mine'"),
    ],
)
def test_a_users_class_that_cannot_be_imported_is_refused_with_the_cause(
    key, source, cause, tmp_path, monkeypatch
):
    if source is not None:
        (tmp_path / "unfinished.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    sys.modules.pop("unfinished", None)
    with pytest.raises(UserError, match=cause):
        built(f"{key}=unfinished.Mine")

"""Choosing an engine, and what the doctor says of a broken set-up."""

import numpy as np
import pytest

from cd3t import doctor
from cd3t.envs import make_env, resolve_engine
from cd3t.envs.starcraft import installation
from cd3t.errors import UserError


@pytest.fixture
def no_packages(monkeypatch):
    monkeypatch.setattr(installation, "find_spec", lambda name: None)


@pytest.mark.usefixtures("no_packages")
def test_any_sign_of_the_game_rules_out_the_simulator(monkeypatch, tmp_path):
    assert resolve_engine("smac", "auto") == "builtin"
    with monkeypatch.context() as patch:
        patch.setenv("SC2PATH", str(tmp_path / "unmounted"))
        with pytest.raises(UserError, match=r"StarCraft II is not in .*unmounted"):
            make_env("smac", "8m")
        assert resolve_engine("lbf", "auto") == "builtin"
    installation.game_folder().mkdir()
    assert resolve_engine("smacv2", "auto") == "official"


def test_pypis_smac_is_named_as_the_wrong_package(monkeypatch, tmp_path):
    (tmp_path / "smac").mkdir()
    (tmp_path / "smac" / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(UserError, match="unrelated optimiser"):
        make_env("smac", "8m", engine="official")


@pytest.mark.parametrize(
    ("env", "name"), [("smacv2", "8m"), ("smac", "zerg_5_vs_5"), ("lbf", "8m")]
)
def test_another_environments_map_is_refused(env, name):
    with pytest.raises(UserError, match=f"env={env} has no map"):
        make_env(env, name)


@pytest.mark.parametrize(("env", "name"), [("smac", "3m"), ("lbf", "3p3f")])
@pytest.mark.parametrize(
    ("slot", "actions"),
    [(1, [1, 1, 1]), (0, [1, 1]), (0, [1, 1, 99]), (0, [1, -1, 1]), (0, [1.5] * 3)],
)
def test_moves_out_of_range_are_refused(env, name, slot, actions):
    batched = make_env(env, name, engine="builtin")
    batched.reset([0])
    with pytest.raises(ValueError, match="must be"):
        batched.step(np.array([slot]), np.array([actions]))


@pytest.mark.usefixtures("no_packages")
def test_the_doctor_fails_only_where_the_real_game_is_meant(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr("sys.argv", ["doctor"])
    with pytest.raises(SystemExit) as stop:
        doctor.main()
    assert stop.value.code == 0
    assert "auto means the simulator" in capsys.readouterr().out

    (tmp_path / "Versions" / "Base69232").mkdir(parents=True)
    monkeypatch.setenv("SC2PATH", str(tmp_path))
    with pytest.raises(SystemExit) as stop:
        doctor.main()
    assert stop.value.code == 1
    report = capsys.readouterr().out
    for advice in ("pip install", "install 4.10", "Copy the SMAC_Maps folder", "wandb login"):
        assert advice in report

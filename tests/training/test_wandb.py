import json
import signal

import pytest
import wandb

from cd3t.errors import Diverged
from cd3t.training import wandb_run
from cd3t.training.run import train
from cd3t.training.wandb_run import logged_in
from tests.support.runs import SMOKE, configure, in_round, metrics
from tests.support.wandb_server import KEY

pytestmark = pytest.mark.usefixtures("fresh_wandb")
LOGGED = (*SMOKE, "algo=vdn", "wandb.mode=auto", "name=sweep", "test.interval=100")


def steps(lines):
    return [line["step"] for line in lines]


def stop_and_crash_and_finish(folder, monkeypatch):
    """The last launch goes back to the first one's checkpoint, and repeats the second's tests."""
    in_round(2, lambda: signal.raise_signal(signal.SIGTERM), monkeypatch)
    with pytest.raises(SystemExit):
        train(configure(*LOGGED), folder)
    in_round(5, lambda: 1 / 0, monkeypatch)
    with pytest.raises(ZeroDivisionError):
        train(configure(*LOGGED), folder)
    train(configure(*LOGGED), folder)


def test_online_a_resumed_run_is_one_run_with_each_test_once(wandb_server, tmp_path, monkeypatch):
    stop_and_crash_and_finish(tmp_path / "job", monkeypatch)
    (run,) = wandb_server.runs
    assert steps(wandb_server.rows(run)) == steps(metrics(tmp_path / "job"))
    described = [wandb_server.runs[run][key] for key in ("displayName", "groupName", "jobType")]
    assert described == ["job", "sweep", "vdn"]
    assert wandb_server.config(run)["learn/optimizer/lr"] == 5e-4
    assert wandb_server.exit_codes[run] == 0
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path for path in files if KEY.encode() in path.read_bytes()] == []
    assert KEY not in json.dumps(wandb_server.runs)


def test_offline_each_test_is_logged_once_over_resumes(tmp_path, monkeypatch):
    log, logged = wandb.Run.log, []
    monkeypatch.setattr(wandb.Run, "log", lambda *a, **k: logged.append(a) or log(*a, **k))
    stop_and_crash_and_finish(tmp_path, monkeypatch)
    assert steps(line for _, line in logged) == steps(metrics(tmp_path))
    assert len({path.name for path in tmp_path.rglob("run-*.wandb")}) == 1


def test_a_failure_shows_in_wandb(wandb_server, tmp_path):
    with pytest.raises(Diverged):
        train(configure(*LOGGED, "learn.optimizer.lr=1e30"), tmp_path)
    assert list(wandb_server.exit_codes.values()) == [1]


@pytest.mark.parametrize("from_the_start", [False, True])
def test_an_outage_costs_the_run_nothing(from_the_start, wandb_server, tmp_path, monkeypatch):
    monkeypatch.setattr(wandb_run, "PATIENCE", 3)
    wandb_server.down = from_the_start
    in_round(3, lambda: setattr(wandb_server, "down", True), monkeypatch)
    assert train(configure(*LOGGED), tmp_path)["status"] == "finished"
    assert bool(list(tmp_path.glob("wandb/offline-run-*"))) == from_the_start
    assert not wandb_server.exit_codes


def test_without_a_login_each_run_is_mirrored_offline_by_itself(tmp_path_factory, monkeypatch):
    log, logged = wandb.Run.log, {}

    def spy(self, line, **options):
        labels = self.id, self.offline, self.config["benchmark"], self.config["seed"]
        logged.setdefault(labels, []).append(line["step"])
        log(self, line, **options)

    monkeypatch.setattr(wandb.Run, "log", spy)
    folders = [tmp_path_factory.mktemp("run") for _ in range(2)]
    for seed, folder in enumerate(folders):
        train(configure(*SMOKE, "wandb.mode=auto", f"seed={seed}"), folder)
    assert [labels[1:] for labels in logged] == [(True, "smac-sim", 0), (True, "smac-sim", 1)]
    assert len({labels[0] for labels in logged}) == 2
    assert list(logged.values()) == [[line["step"] for line in metrics(each)] for each in folders]


def test_a_login_is_found_without_asking_wandb(tmp_path, monkeypatch):
    netrc = tmp_path / "netrc"
    monkeypatch.setenv("NETRC", str(netrc))
    settings = wandb.Settings(base_url="http://127.0.0.1:9")
    assert not logged_in(settings)
    netrc.write_text("machine elsewhere login user password secret\n")
    assert not logged_in(settings)
    netrc.write_text("machine 127.0.0.1:9 login user password secret\n")
    assert logged_in(settings)
    assert logged_in(wandb.Settings(api_key="0" * 40))

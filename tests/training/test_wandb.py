import pytest
import wandb

from cd3t.training.run import train
from cd3t.training.wandb_run import logged_in
from tests.support.runs import SMOKE, configure, metrics


@pytest.fixture(autouse=True)
def _fresh_client():
    wandb.teardown()
    yield
    wandb.teardown()


def test_without_a_login_each_run_is_mirrored_offline_by_itself(tmp_path_factory, monkeypatch):
    log, logged = wandb.Run.log, {}

    def spy(self, line):
        labels = self.id, self.offline, self.config["benchmark"], self.config["seed"]
        logged.setdefault(labels, []).append(line["step"])
        log(self, line)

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

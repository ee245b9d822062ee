import os

import pytest
import torch
import wandb

from cd3t.training.machine import single_threaded_libraries
from tests.support.shapes import check_shapes
from tests.support.wandb_server import KEY, WandbServer

os.environ["WANDB_ERROR_REPORTING"] = "false"
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # read when Triton is imported
check_shapes()


@pytest.fixture(autouse=True, scope="session")
def _as_in_training():
    with single_threaded_libraries():
        yield


@pytest.fixture(autouse=True)
def _no_outside_accounts(monkeypatch, tmp_path):
    """Keep the developer's wandb login and copy of the game out of the tests."""
    for name in ("WANDB_API_KEY", "WANDB_MODE", "WANDB_BASE_URL", "NETRC", "SC2PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture
def fresh_wandb():
    wandb.teardown()
    yield
    wandb.teardown()


@pytest.fixture
def wandb_server(_no_outside_accounts, monkeypatch):
    """The real client, logged in to a mock."""
    with WandbServer() as server:
        monkeypatch.setenv("WANDB_BASE_URL", server.url)
        monkeypatch.setenv("WANDB_API_KEY", KEY)
        wandb.teardown()
        yield server
        wandb.teardown()
        server.shutdown()

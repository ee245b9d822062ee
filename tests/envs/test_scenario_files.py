from pathlib import Path

import pytest

from cd3t.envs import make_env
from cd3t.errors import UserError
from cd3t.training.run import train
from tests.support.runs import SMOKE, configure

EXAMPLE = (Path(__file__).parents[2] / "examples" / "ambush.yaml").read_text()
ISLAND = "terrain: |\n" + "".join(f"  {'#' * 29}{edge * 3}\n" for edge in "..." + "#" * 29)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "mine.yaml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(file, encoding):
    file.write_text(EXAMPLE, encoding, newline="\r\n")
    env = make_env("smac", engine="builtin", scenario=file)
    assert (env.task, env.spec.n_agents, env.spec.n_actions) == ("custom:mine", 5, 14)


def test_a_run_keeps_its_scenario_and_notices_an_edit(file, tmp_path):
    file.write_text(EXAMPLE)
    folder = tmp_path / "run"
    folder.mkdir()
    settings = (*SMOKE, f"env.scenario={file}")
    assert train(configure(*settings), folder)["task"] == "custom:mine"
    file.write_text(EXAMPLE.replace("episode_limit: 120", "episode_limit: 99"))
    with pytest.raises(UserError, match="episode_limit: 120 -> 99"):
        train(configure(*settings, "steps=2000"), folder)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("marine: 4", "marnie: 4", "'marnie' is not among the units: marine, marauder"),
        ("marine: 4", "marine: 0", "marine=0: Input should be greater than 0"),
        ("marine: 4", "marine: 200", "at most 200 units"),
        ("[16, 16]", "[16, 40]", "less than 32"),
        ("hunt:", "hunts:", "hunts: there is no such key"),
        ("episode_limit: 120", "", "episode_limit: this key is required"),
        ("octagon", "moon", "'moon' is not among the terrain"),
        ("octagon", ".. ..", "32 rows of 32"),
        ("terrain: octagon", ISLAND, "no room for all of its units"),
        ("marine: 4, marauder: 1", "medivac: 1", "needs a unit that can fight"),
        ("marine: 4", "marine: 9, medivac: 1", "an enemy for each ally"),
        ("allies:", "allies: [", r"(?s)cannot be read.*line"),
        (EXAMPLE, "", "valid dictionary"),
    ],
)
def test_a_malformed_file_gets_a_clear_error(file, old, new, message):
    file.write_text(EXAMPLE.replace(old, new))
    with pytest.raises(UserError, match=message):
        make_env("smac", engine="builtin", scenario=file)

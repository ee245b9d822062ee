"""Run folders with chosen scores."""

import json

from cd3t.training.folder import RunFolder
from tests.support.runs import configure


def write_run(path, overrides, wins, status="finished", simulator="2", **changes):
    """A test every 100 steps, from step 0, with these win rates."""
    config = configure("map=3m", "steps=1000", "test.interval=100", *overrides.split())
    path.mkdir(parents=True)
    folder = RunFolder(path)
    folder.write_config(config.model_copy(update=changes))
    lines = [
        {"step": 100 * n, "seconds": n, "episodes": 4 * n, "updates": 2 * n}
        | {"test/win_rate": won, "test/return": 20 * won, "test/returns": [20 * won]}
        for n, won in enumerate(wins)
    ]
    folder.metrics.write_text("".join(json.dumps(line) + "\n" for line in lines))
    labels = {"status": status, "benchmark": "smac-sim", "task": config.map.name}
    parts = {"trunk": 100, "policy_mixer": 10, "selector_mixer": 1}
    folder.write_summary({**labels, "parameters": parts, "versions": {"simulator": simulator}})
    return folder

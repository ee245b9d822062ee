"""`python -m cd3t.evaluate`: score a trained run, random play or SMAC's heuristic."""

import json

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from cd3t.cli import CONF, plain_errors
from cd3t.errors import UserError


@hydra.main(config_path=str(CONF), config_name="evaluate", version_base="1.3")
def main(composed: DictConfig) -> None:
    from cd3t.config import EvaluateConfig, parse  # `--help` is spared this import

    with plain_errors():
        for override in HydraConfig.get().overrides.task if composed.run else ():
            if override.lstrip("+~").startswith(("env", "map")):
                raise UserError(f"{override} cannot be used with `run`, which brings its own task.")
        config = parse(EvaluateConfig, composed)
        from cd3t.training.evaluation import evaluate  # imports torch, which takes seconds

        print(json.dumps(evaluate(config)))


if __name__ == "__main__":
    main()

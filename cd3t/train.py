"""`python -m cd3t.train`: train one method on one task, or a sweep of them with `-m`."""

from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from cd3t.cli import CONF, plain_errors, register_resolvers
from cd3t.config import TrainConfig, parse
from cd3t.errors import UserError

register_resolvers()


@hydra.main(config_path=str(CONF), config_name="train", version_base="1.3")
def main(composed: DictConfig) -> None:
    launch = HydraConfig.get()
    folder = Path(launch.runtime.output_dir)
    try:
        with plain_errors():
            if launch.sweeper.params and launch.mode == RunMode.RUN:
                raise UserError(
                    f"sweep={launch.runtime.choices['sweep']} needs -m to run its jobs."
                )
            config = parse(TrainConfig, composed)
            from cd3t.training.run import train  # imports torch, which takes seconds

            train(config, folder)
    finally:
        if folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()  # Hydra made it, for a run that was then refused


if __name__ == "__main__":
    main()

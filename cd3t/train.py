"""`python -m cd3t.train`: train one method on one task, or a sweep of them with `-m`."""

from contextlib import nullcontext
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from cd3t.cli import CONF, plain_errors, register_resolvers
from cd3t.errors import UserError
from cd3t.sweeps import noting_failure

register_resolvers()


@hydra.main(config_path=str(CONF), config_name="train", version_base="1.3")
def main(composed: DictConfig) -> None:
    from cd3t.config import TrainConfig, parse  # `--help` is spared these imports
    from cd3t.training.run import train

    launch = HydraConfig.get()
    folder, in_sweep = Path(launch.runtime.output_dir), launch.mode == RunMode.MULTIRUN
    try:
        with plain_errors(), noting_failure(folder) if in_sweep else nullcontext():
            for group in ("sweep", "launcher"):
                if launch.runtime.choices[group] and not in_sweep:
                    raise UserError(f"{group}={launch.runtime.choices[group]} needs -m.")
            train(parse(TrainConfig, composed), folder)
    finally:
        if folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()  # Hydra made it, for a run that was then refused


if __name__ == "__main__":
    main()

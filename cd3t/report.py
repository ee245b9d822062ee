"""`python -m cd3t.report`: turn a folder of runs into a page, figures and tables."""

from pathlib import Path

import hydra
from omegaconf import DictConfig

from cd3t.cli import CONF, plain_errors


@hydra.main(config_path=str(CONF), config_name="report", version_base="1.3")
def main(composed: DictConfig) -> None:
    from cd3t.analysis.comparison import compare  # `--help` is spared these imports
    from cd3t.analysis.runs import load_runs
    from cd3t.config import ReportConfig, parse

    with plain_errors():
        config = parse(ReportConfig, composed)
        runs = load_runs(Path(config.runs))
        comparisons = compare(runs)
        from cd3t.analysis.page import write_report

        print(write_report(runs, comparisons, Path(config.out)))
        if config.wandb:
            from cd3t.analysis.wandb_report import publish

            print(publish(comparisons, title=Path(config.runs).resolve().name))


if __name__ == "__main__":
    main()

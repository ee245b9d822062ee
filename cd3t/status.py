"""`python -m cd3t.status FOLDER`: where each run under a folder stands."""

import argparse
import sys
from pathlib import Path

from cd3t.analysis.progress import status_report
from cd3t.analysis.runs import load_runs
from cd3t.errors import UserError


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Exits with 1 if a run has failed."
    )
    parser.add_argument("folder", type=Path, help="a sweep's folder, or a run's")
    try:
        runs = load_runs(parser.parse_args().folder)
    except UserError as error:
        sys.exit(str(error))
    print(status_report(runs))
    sys.exit(any(run.error for run in runs))


if __name__ == "__main__":
    main()

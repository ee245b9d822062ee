"""Tests a method, as in `python -m cd3t.conformance --config-dir conf algo=mine`."""

import argparse
import sys
from pathlib import Path

import pytest

from cd3t.conformance.case import Case
from cd3t.training.machine import single_threaded_libraries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to pytest.")
    parser.add_argument("--config-dir", type=Path, help="a folder with your configs")
    parser.add_argument("-k", default="", help="which tests to run, as for pytest")
    parser.add_argument("overrides", nargs="+", help="what selects your method")
    arguments, for_pytest = parser.parse_known_args()

    class Plugin:
        @pytest.fixture
        def method(self) -> Case:
            return Case(*arguments.overrides, config_dir=arguments.config_dir)

    # No project's pytest settings apply: not the user's, nor ours in an editable install.
    options = [str(Path(__file__).parent), "--override-ini", "addopts=", "-p", "no:cacheprovider"]
    options += ["-k", arguments.k]
    with single_threaded_libraries():
        sys.exit(pytest.main([*options, *for_pytest], plugins=[Plugin()]))


if __name__ == "__main__":
    main()

"""Checkpoints and policies on disk: written whole or not at all, and read without running code."""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch

from cd3t.errors import UserError
from cd3t.training.folder import FORMAT, check_format, replacing


def save_tensors(content: dict[str, Any], path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as file:
        try:
            torch.save({**content, "format": FORMAT}, file)
        except RuntimeError as error:  # PyTorch wraps a failed write in an error of its own
            raise error.__context__ or error from None


def load_tensors(path: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(path) as archive:  # torch.load does not check the checksums
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} in it is damaged")
        content = torch.load(path, map_location="cpu", weights_only=True)
    except (OSError, EOFError, RuntimeError, pickle.UnpicklingError, zipfile.BadZipFile) as error:
        raise UserError(f"{path} cannot be read: {str(error).partition('. ')[0]}.") from error
    check_format(content, path)
    return content


def save_policy(algorithm: torch.nn.Module, step: int, path: Path) -> None:
    save_tensors({"weights": algorithm.state_dict(), "step": step}, path)


def load_weights(algorithm: torch.nn.Module, path: Path) -> None:
    if not path.exists():
        raise UserError(f"{path.parent.parent} has not saved a policy yet: {path} is missing.")
    try:
        algorithm.load_state_dict(load_tensors(path)["weights"])
    except RuntimeError as error:
        raise UserError(f"{path} does not fit this method and task: {error}") from error

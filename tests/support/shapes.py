"""Checks the networks' and the algorithms' shape annotations at every call, during the tests.

jaxtyping's own import hook would do this, but in 0.3.11 it fails on Python 3.15.
"""

import inspect
import pkgutil
from importlib import import_module

from beartype import beartype
from jaxtyping import jaxtyped

PACKAGES = ("cd3t.nets", "cd3t.algorithms")


def check_shapes():
    for package in map(import_module, PACKAGES):
        for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            _wrap_members(import_module(found.name))


def _wrap_members(owner):
    for name, member in list(vars(owner).items()):
        ours = getattr(member, "__module__", "").startswith(PACKAGES)
        if not ours or name.startswith("__"):  # pydantic checks the constructors
            continue
        if inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
            setattr(owner, name, jaxtyped(member, typechecker=beartype))
        elif inspect.isclass(member) and member.__module__ == owner.__name__:
            _wrap_members(member)

"""The types and limits of the configuration. The values are in `conf/`."""

from typing import Annotated, Any, Literal, Self

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from pydantic import ConfigDict, Field, ValidationError, model_validator

from cd3t.errors import UserError, invalid
from cd3t.validation import Count, Fraction, Natural, NonNegative, Positive, Settings

Engine = Literal["auto", "builtin", "official"]


class Named(Settings):
    """A node whose other keys are checked by the class that they configure."""

    model_config = ConfigDict(extra="allow")
    name: str

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class MapSettings(Settings):
    """A task, with the paper's settings for it."""

    name: str
    env: str
    steps: Count
    anneal_steps: Count
    batch_size: Count


class Ablation(Settings):
    name: str
    of: str | None


class LearnSettings(Settings):
    batch_size: Count
    buffer_size: Count
    round_size: Annotated[int, Field(gt=0, le=65_536)]
    update_ratio: Annotated[float, Field(gt=0, le=1024)]
    warmup: Natural
    target_interval: Count | None
    max_grad_norm: Positive
    bootstrap_timeouts: bool
    shards: Annotated[int, Field(gt=0, le=256)]
    overlap: bool | Literal["auto"]
    optimizer: dict[str, Any]

    @model_validator(mode="after")
    def _buffer_holds_a_batch_and_a_round(self) -> Self:
        for key in ("batch_size", "round_size"):
            if getattr(self, key) > self.buffer_size:
                raise ValueError(
                    f"{key}={getattr(self, key)} is more than buffer_size={self.buffer_size}"
                )
        return self


class ExploreSettings(Settings):
    start: Fraction
    finish: Fraction
    anneal_steps: Count

    def epsilon(self, steps: int) -> float:
        return self.start + (self.finish - self.start) * min(steps / self.anneal_steps, 1)


class TestingSettings(Settings):
    interval: Count
    episodes: Annotated[int, Field(gt=0, le=1_000_000)]


class CheckpointSettings(Settings):
    minutes: NonNegative
    keep_replay: bool


class WandbSettings(Settings):
    mode: Literal["auto", "offline", "disabled"]
    project: str
    entity: str | None


class TaskConfig(Settings):
    """What training and evaluation have in common."""

    env: Named
    map: MapSettings
    engine: Engine
    workers: Annotated[int, Field(gt=0, le=1024)] | Literal["auto"]
    seed: Annotated[int, Field(ge=0)]


class TrainConfig(TaskConfig):
    name: str
    steps: Count
    subtasks: Count
    cluster_at: Count
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")]
    threads: Count | Literal["auto"]
    kernels: Literal["fused", "plain"]
    init_from: str | None
    td: dict[str, Any]  # checked by the methods that use it
    algo: Named
    ablation: Ablation
    recipe: str
    learn: LearnSettings
    explore: ExploreSettings
    test: TestingSettings
    checkpoint: CheckpointSettings
    wandb: WandbSettings

    @model_validator(mode="after")
    def _ablation_suits_the_method(self) -> Self:
        if self.ablation.of not in (None, self.algo.name):
            raise ValueError(
                f"ablation={self.ablation.name} changes a part of {self.ablation.of}, "
                f"so it cannot be used with algo={self.algo.name}"
            )
        return self

    def identity(self) -> dict[str, Any]:
        """The settings that affect learning, apart from how long it goes on."""
        learning = {"env", "engine", "seed", "algo", "learn", "explore", "init_from"}
        settings = self.model_dump(include=learning, exclude={"env": {"timeout"}})
        return {"map": self.map.name, **settings}


class EvaluateConfig(TaskConfig):
    run: str | None
    checkpoint: Literal["final", "best"]
    video: bool
    out: str | None
    policy: Literal["trained", "random", "heuristic"]
    episodes: Annotated[int, Field(gt=0, le=1_000_000)]


class ReportConfig(Settings):
    runs: str
    out: str
    wandb: bool


def parse[Config: Settings](kind: type[Config], composed: DictConfig) -> Config:
    """Resolve and check what Hydra composed."""
    if "map" in composed and composed.map.env != composed.env.name:
        raise UserError(
            f"map={composed.map.name} belongs to env={composed.map.env}, "
            f"not to env={composed.env.name}."
        )
    try:
        values = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
        return kind.model_validate(values)
    except MissingMandatoryValue as error:
        raise UserError(f"Give a value for {error.full_key}.") from error
    except OmegaConfBaseException as error:
        raise UserError(f"Invalid configuration: {error}") from error
    except ValidationError as error:
        raise invalid(error, "configuration") from error


def flatten(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """One entry for each leaf, under the dotted key that a user would type."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= (
            flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat

"""Draws one episode: as an animation, as snapshots, and as timelines."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch, Wedge
from matplotlib.ticker import MaxNLocator
from PIL import Image

from cd3t.analysis.style import COLOURS, COLUMN, MARKERS, save, styled
from cd3t.training.watching import Watched

SNAPSHOTS, MOST_FRAMES, MILLISECONDS_A_FRAME = 4, 200, 200
OTHERS = "#555555"
CLOSEST_VIEW = 4  # from the centre to the edge


def draw_episode(episode: Watched, out: Path) -> None:
    with styled():
        if episode.scenes:
            _animate(episode, out / "episode.gif")
            save(_snapshots(episode), out / "snapshots")
        if episode.subtask is not None:
            save(_subtask_counts(episode), out / "subtasks")
        if episode.credit is not None:
            save(_credit(episode), out / "credit")


def _colour(subtask: int) -> str:
    return COLOURS[subtask % len(COLOURS)]


def _legend(figure: Figure, episode: Watched, columns: int) -> None:
    names = episode.subtask_names or ["agents"]
    handles = [Patch(color=_colour(each)) for each in range(len(names))] + [Patch(color=OTHERS)]
    labels = [*names, episode.scenes[0].others]
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)


def _draw_scene(axes: Axes, episode: Watched, time: int, shown: range) -> None:
    """The view takes in everything that appears at the times `shown`."""
    scene, agents = episode.scenes[time], episode.acting.shape[1]
    width, height = scene.ground.shape
    axes.imshow(
        scene.ground.T, "gray", vmin=-3, vmax=1.15, origin="lower", extent=(0, width, 0, height)
    )
    for index in np.flatnonzero(scene.health > 0):
        at, radius = tuple(scene.places[index]), scene.radii[index]
        colour = OTHERS if index >= agents else COLOURS[0]
        if index < agents and episode.subtask is not None:
            colour = _colour(episode.subtask[min(time, len(episode.subtask) - 1), index])
        if (target := scene.targets[index]) >= 0:
            axes.plot(*scene.places[[index, target]].T, color=colour, lw=0.5, zorder=1)
        axes.add_patch(Circle(at, radius, fc=(colour, 0.45), ec=colour, lw=0.6, zorder=2))
        axes.add_patch(Wedge(at, radius, 90, 90 + 360 * scene.health[index], fc=colour, zorder=3))
        axes.text(
            at[0],
            at[1],
            scene.labels[index],
            color="w",
            size=6,
            weight="bold",
            ha="center",
            va="center",
        )
    places = np.concatenate(
        [episode.scenes[each].places[episode.scenes[each].health > 0] for each in shown]
    )
    centre = (places.min(0) + places.max(0)) / 2
    half = max(np.ptp(places, axis=0).max() / 2 + 1.5, CLOSEST_VIEW)
    if scene.fixed_view:
        centre, half = np.array([width, height]) / 2, width / 2
    axes.set(xlim=centre[0] + [-half, half], ylim=centre[1] + [-half, half], xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    ending = "" if time < len(episode.scenes) - 1 else ", won" if episode.won else ", not won"
    axes.set_title(f"step {time}{ending}")


def _animate(episode: Watched, path: Path) -> None:
    figure = Figure((COLUMN, COLUMN + 0.7), dpi=130, layout="constrained")
    canvas, axes, last = FigureCanvasAgg(figure), figure.subplots(), len(episode.scenes) - 1
    figure.suptitle(episode.title, fontsize=8)
    _legend(figure, episode, columns=2)
    frames = []
    for time in np.linspace(0, last, min(last + 1, MOST_FRAMES)).round().astype(int):
        axes.clear()
        _draw_scene(axes, episode, time, range(last + 1))
        canvas.draw()
        figure.set_layout_engine("none")  # laid out once
        frames.append(Image.fromarray(np.array(canvas.buffer_rgba())[..., :3]))
    frames[0].save(
        path, save_all=True, append_images=frames[1:], duration=MILLISECONDS_A_FRAME, loop=0
    )


def _snapshots(episode: Watched) -> Figure:
    figure = Figure((2 * COLUMN, 2.3), layout="constrained")
    times = np.linspace(0, len(episode.scenes) - 1, SNAPSHOTS + 1)[1:].round().astype(int)
    for axes, time in zip(figure.subplots(1, SNAPSHOTS), times, strict=True):
        _draw_scene(axes, episode, time, range(time, time + 1))
    figure.suptitle(episode.title, fontsize=8)
    _legend(figure, episode, columns=4)
    return figure


def _subtask_counts(episode: Watched) -> Figure:
    figure = Figure((COLUMN, 2.3), layout="constrained")
    axes = figure.subplots()
    for subtask, name in enumerate(episode.subtask_names):
        counts = (episode.acting & (episode.subtask == subtask)).sum(1)
        marker, every = MARKERS[subtask % len(MARKERS)], max(len(counts) // 8, 1)
        axes.plot(
            counts,
            color=_colour(subtask),
            label=name,
            drawstyle="steps-post",
            marker=marker,
            ms=3,
            markevery=(subtask % every, every),
        )
    axes.set(title=episode.title, xlabel="Step", ylabel="Living agents")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def _credit(episode: Watched) -> Figure:
    assert episode.credit is not None
    figure = Figure((COLUMN, 2), layout="constrained")
    axes = figure.subplots()
    credit = np.ma.masked_array(episode.credit, ~episode.acting).T
    image = axes.imshow(credit, "viridis", aspect="auto", interpolation="nearest")
    axes.set(title=episode.title, xlabel="Step (blank once dead)", ylabel="Agent")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    figure.colorbar(image, label="Credit, ∂Q_tot / ∂Q_i")
    return figure

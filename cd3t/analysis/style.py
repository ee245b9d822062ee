"""How figures look: one column wide, with a fixed colour for each method."""

import zlib
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

from cd3t.analysis.comparison import NAMES

COLUMN = 3.3  # inches
DPI = 200
# Okabe and Ito's colours less their yellow, then those of Paul Tol's that stand apart from them.
COLOURS = (
    "#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000",
    "#882255", "#332288", "#999933", "#777777", "#44AA99", "#AA4499",
)  # fmt: skip
MARKERS = "osD^vPX*h<>pd"  # so that colour is never the only cue
DASHES: tuple[Any, ...] = ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))


def styled() -> Any:
    return matplotlib.rc_context(
        {
            "font.size": 8,
            "axes.titlesize": 8,
            "legend.fontsize": 7,
            "legend.frameon": False,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "lines.linewidth": 1.2,
            "text.parse_math": False,  # a $ in a name is a dollar
            "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
        }
    )


def place_of(algorithm: str) -> int:
    """In `COLOURS` and `MARKERS`. A user's method gets the same one in every report."""
    known = list(NAMES)
    return (
        known.index(algorithm)
        if algorithm in known
        else zlib.crc32(algorithm.encode()) % len(known)
    )


def shade(colour: str, variant: int) -> str:
    """The colour itself for the first variant, and then darker and lighter in turn."""
    amount = (0, -0.6, 0.5, -0.3, 0.25, -0.85)[variant % len(DASHES)]
    red, green, blue = (part + abs(amount) * ((amount > 0) - part) for part in to_rgb(colour))
    return to_hex((red, green, blue))


def save(figure: Figure, stem: Path) -> Path:
    """Write a PNG and a PDF, and return the PNG's path."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    png = stem.with_name(f"{stem.name}.png")
    figure.savefig(png, dpi=DPI, pil_kwargs={"compress_level": 3})
    figure.set_layout_engine("none")  # laid out once
    figure.savefig(stem.with_name(f"{stem.name}.pdf"), metadata={"CreationDate": None})
    return png

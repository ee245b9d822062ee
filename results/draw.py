"""Redraws the figures of `docs/results.md` from `results/runs`, each with only its own methods."""

from pathlib import Path

from cd3t.analysis.comparison import compare
from cd3t.analysis.figures import figures_of
from cd3t.analysis.runs import load_runs
from cd3t.analysis.style import DPI, styled

ROOT = Path(__file__).parents[1]
# Each image's figure in a report, and the runs in it, as they are named less their seeds.
IMAGES = {
    "2s3z": ("2s3z_step", "2s3z_cd3t 2s3z_qmix 2s3z_rode"),
    "5m_vs_6m": ("5m_vs_6m_step", "5m_vs_6m_cd3t 5m_vs_6m_qmix 5m_vs_6m_rode"),
    "4p2f": ("4p2f_step", "4p2f_cd3t 4p2f_qmix 4p2f_rode"),
    "2s3z_ablations": (
        "2s3z_step",
        "2s3z_cd3t 2s3z_no_attention 2s3z_no_diffusion 2s3z_random_representations",
    ),
    "2s3z_subtasks": ("2s3z_step", "2s3z_cd3t 2s3z_subtasks4 2s3z_subtasks5"),
    "4p2f_ablations": ("4p2f_step", "4p2f_cd3t 4p2f_no_attention 4p2f_no_diffusion"),
    "5m_vs_6m_ablations": (
        "5m_vs_6m_step",
        "5m_vs_6m_cd3t 5m_vs_6m_no_attention 5m_vs_6m_no_diffusion",
    ),
    "4p2f_subtasks": ("4p2f_step", "4p2f_cd3t 4p2f_subtasks1 4p2f_qmix"),
    "5m_vs_6m_tuned": ("5m_vs_6m_step", "5m_vs_6m_tuned_cd3t 5m_vs_6m_tuned_qmix"),
    "6h_vs_8z_tuned": (
        "6h_vs_8z_step",
        "6h_vs_8z_tuned_cd3t_no_recovery 6h_vs_8z_tuned_qmix_no_recovery",
    ),
    "corridor_actions": ("corridor_actions_CD3T", "corridor_cd3t"),
}


def main() -> None:
    runs = load_runs(ROOT / "results" / "runs")
    for image, (name, shown) in IMAGES.items():
        chosen = [run for run in runs if run.name.rpartition("_")[0] in shown.split()]
        (comparison,) = compare(chosen)
        with styled():
            figure = next(each.figure for each in figures_of(comparison) if each.name == name)
            figure.savefig(ROOT / "docs" / "images" / f"{image}.png", dpi=DPI)


if __name__ == "__main__":
    main()

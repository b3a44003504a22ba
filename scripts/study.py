"""Print the table and draw the picture of docs/study.md, running what is left of the study."""

from pathlib import Path

from matplotlib.figure import Figure

from sacrsa_agents import sweep
from sacrsa_agents.evaluation.intervals import mean_and_interval
from sacrsa_agents.reports.plots.drawing import draw_lines, style

HERE = Path(__file__).parent
NOISE, SIZE = "listener.noise", "listener.base.size"
PANELS = {"held_out_regret": "Regret on held-out listeners", "vocabulary": "Words in use, of 12"}

summary = sweep(HERE / "study.toml", out="study-results", progress_bar=True).summary()
summary["seed_margin"] = summary["held_out_regret_high"] - summary["held_out_regret"]
for measure in ["regret", *PANELS, "success", "seed_margin"]:
    print(f"\n{measure}\n{summary.pivot_table(measure, ['agent', NOISE], SIZE).round(3)}")

figure = Figure(figsize=(7.6, 2.8), layout="constrained")
learner = summary[summary["agent"] == "discrete-sac"]
for ax, (measure, title) in zip(figure.subplots(1, 2), PANELS.items(), strict=True):
    # Each row is one population's mean over seeds, so these intervals are over populations.
    by_noise = learner.groupby(NOISE)
    lines = {
        f"{noise:g}": mean_and_interval(rows.groupby(SIZE)[measure]) for noise, rows in by_noise
    }
    style(ax, "Listeners met in training", title)
    draw_lines(ax, lines, title="Noise", marker="o")
    ax.set_xscale("log")
    ax.minorticks_off()
    ax.set_xticks(sizes := sorted(set(learner[SIZE])), map(str, sizes))
regret_axes = figure.axes[0]
regret_axes.set_yscale("log")
regret_axes.yaxis.set_major_formatter("{x:g}")
regret_axes.get_legend().remove()
figure.savefig(HERE.parent / "docs" / "images" / "study.png", dpi=100)

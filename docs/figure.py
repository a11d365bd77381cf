"""Draws the README's figure: `python docs/figure.py`."""

from pathlib import Path

import matplotlib.pyplot as plt

from bcs_symbolic.simulate.validation import STUDIES, Settings

records = STUDIES["roy-pavlenko"](Settings()).records
simulated = [record["simulated"] for record in records]
figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
axes.axline((0.2, 0.2), slope=1, color="0.6", linewidth=1, label="simulated", zorder=0)
for source, colour, marker in [("printed", "#d55e00", "x"), ("derived", "#0072b2", ".")]:
    errors = [record[source] for record in records]
    axes.plot(simulated, errors, marker, color=colour, markersize=4, label=source)
axes.set(xlabel="True error of class 1, by simulation", ylabel="Error by formula")
axes.set_title("The 216 designs of Roy and Pavlenko's Tables 1–3", loc="left")
axes.spines[["top", "right"]].set_visible(False)
axes.legend(frameon=False)
figure.savefig(Path(__file__).with_name("paper_designs.png"), dpi=130, metadata={"Software": None})

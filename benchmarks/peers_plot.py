"""The README's plot, drawn from the table of word errors under Peers in docs/benchmarks.md."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
SNR_COLUMNS = slice(1, 5)


def main() -> None:
    section = (DOCS / "benchmarks.md").read_text("utf-8").partition("## Peers")[2]
    table = next(block for block in section.split("\n\n") if block.startswith("|"))
    headings, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes = figure.subplots()
    for row in rows:
        if "`" not in row[0]:
            errors, ours = [*map(float, row[SNR_COLUMNS])], row[0].startswith("dinsift")
            axes.plot(
                headings[SNR_COLUMNS], errors, "o-", linewidth=1.3 + 2 * ours, zorder=2 + ours, label=row[0]
            )
    axes.set(xlabel="signal-to-noise ratio", ylabel="word errors, %")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "dinsift"}):
        figure.savefig(DOCS / "figures/peers.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()

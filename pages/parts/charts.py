"""Charts, as functions from records to Plotly figures."""

import plotly.graph_objects as go

from reflexion_core import wording
from reflexion_core.runs import Run

CONFIG = {"displayModeBar": False}
COLOURS = {"pass": "#21aa5a", "fail": "#eb4646"}
_SYMBOLS = {"pass": "circle", "fail": "x"}


def score_chart(run: Run) -> go.Figure:
    scored = [
        (t.number, t.verdict) for t in run.trials if t.verdict and t.verdict.score is not None
    ]
    line = go.Scatter(
        x=[number for number, _ in scored],
        y=[verdict.score for _, verdict in scored],
        text=[wording.outcome(verdict) for _, verdict in scored],
        hovertemplate="Trial %{x}: %{text}<extra></extra>",
        mode="lines+markers",
        line={"color": "#808aa0", "width": 1.5},
        marker={
            "size": 10,
            "color": [COLOURS[verdict.outcome] for _, verdict in scored],
            "symbol": [_SYMBOLS[verdict.outcome] for _, verdict in scored],
        },
    )
    last = max(run.config.trials, len(run.trials))
    return go.Figure(line).update_layout(
        height=100,
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        xaxis={"range": [0.6, last + 0.4], "dtick": max(1, last // 8), "fixedrange": True},
        yaxis={"range": [-0.15, 1.15], "tickvals": [0, 1], "title": "score", "fixedrange": True},
    )

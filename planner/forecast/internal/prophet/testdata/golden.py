"""Writes golden.json: synthetic histories, and what Python Prophet forecasts from them.

    micromamba create -p /tmp/prophet -c conda-forge prophet=1.3.0
    CMDSTAN=/tmp/prophet/bin/cmdstan /tmp/prophet/bin/python golden.py
"""

import json
import pathlib

import numpy as np
import pandas as pd
from prophet import Prophet

START = pd.Timestamp("2026-03-02")  # A Monday.
HOLIDAYS = {"2026-03-05": "fair", "2026-03-11": "race", "2026-03-16": "fair", "2026-03-24": "fair"}


def wave(cycles):
    return np.sin(2 * np.pi * cycles)


def bent(d):
    return 100 + 2 * d - 4 * np.maximum(0, d - 10) + 30 * wave(d) + 8 * wave(3 * d) + 10 * wave(d / 7)


def festive(d):
    return bent(d) - 40 * np.isin(np.floor(d), [3, 14]) + 25 * (np.floor(d) == 9)


def frame(hours):
    return pd.DataFrame({"ds": START + pd.to_timedelta(hours, unit="h")})


def cost(model):
    """The negative log posterior where Prophet's optimiser stopped, without its constant."""
    p = {name: np.ravel(value) for name, value in model.params.items()}
    residuals = (model.history.y.values - model.predict().yhat.values) / model.y_scale
    sigma = p["sigma_obs"][0]
    fit = len(residuals) * np.log(sigma) + residuals @ residuals / (2 * sigma**2) + 2 * sigma**2
    line = (p["k"][0] ** 2 + p["m"][0] ** 2) / 50
    return fit + line + np.abs(p["delta"]).sum() / model.changepoint_prior_scale + p["beta"] @ p["beta"] / 200


def case(name, load, days=21, gaps=(), holidays=None):
    hours = np.arange(24 * days)
    values = np.round(load(hours / 24) + np.random.RandomState(1).normal(0, 4, len(hours)), 1)
    for first, last in gaps:
        values[24 * first : 24 * last] = np.nan
    model = Prophet(
        holidays=holidays and pd.DataFrame({"ds": pd.to_datetime(list(holidays)), "holiday": holidays.values()}),
        uncertainty_samples=0,
    )
    model.fit(frame(hours).assign(y=values))
    forecast = model.predict(frame(24 * days + np.arange(48))).yhat
    return {
        "name": name,
        "holidays": holidays,
        "cost": round(cost(model), 4),
        "history": [None if np.isnan(v) else v for v in values],
        "forecast": list(np.round(forecast, 3)),
    }


cases = [
    case("defaults", bent),
    case("too short for a weekly cycle", bent, days=6),
    case("gaps", bent, gaps=[(2, 3), (8, 12)]),
    case("holidays", festive, holidays=HOLIDAYS),
]
lines = ",\n".join(json.dumps(c, separators=(",", ":")) for c in cases)
pathlib.Path(__file__).with_name("golden.json").write_text(f"[\n{lines}\n]\n")

"""The reader's table and its two figures of 16 strips, with pandas and matplotlib."""

import sys

import matplotlib
import pandas as pd

matplotlib.use("Agg")
import matplotlib.pyplot as plt


def draw(log: pd.DataFrame, column: str, path: str) -> None:
    lines = [(uuid, rows["time_stamp"].to_numpy(), rows[column].to_numpy()) for uuid, rows in log.groupby("gpu_uuid")]
    figure, strips = plt.subplots(8, 2, sharex=True, sharey=True, figsize=(7, 6.5))
    for strip, (uuid, times, values) in zip(strips.T.flat, lines):
        for other, other_times, other_values in lines:
            if other != uuid:
                strip.plot(other_times, other_values, color="0.8", linewidth=0.4)
        strip.plot(times, values, linewidth=1)
        strip.set_title(str(uuid)[:12], loc="left", fontsize=8)
    strips[0, 0].set_ylim(bottom=0)
    figure.suptitle(column)
    figure.savefig(path, dpi=300)


def main(path: str, stem: str) -> None:
    log = pd.read_csv(path, parse_dates=["time_stamp"])
    print(log.groupby("gpu_uuid")[["used_power_W", "used_gpu_memory_MiB"]].agg(["max", "mean", "std"]))
    draw(log, "used_gpu_memory_MiB", stem + ".mem.png")
    draw(log, "used_power_W", stem + ".pow.png")


main(*sys.argv[1:])

"""The reader's table, as a Polars user would compute it."""

import sys

import polars as pl


def of_polls(name: str) -> list[pl.Expr]:
    column = pl.col(name)
    return [column.max().alias(f"{name} max"), column.mean().alias(f"{name} mean"), column.std().alias(f"{name} std")]


def of_spans(peak: str, mean_name: str, std_name: str) -> list[pl.Expr]:
    polls, mean, std = pl.col("polls"), pl.col(mean_name), pl.col(std_name).fill_null(0)
    total, count = (polls * mean).sum(), polls.sum()
    squares = ((polls - 1) * std * std + polls * mean * mean).sum() - total / count * total
    return [pl.col(peak).max(), (total / count).alias(mean_name), (squares / (count - 1)).sqrt().alias(std_name)]


def main(path: str, log_format: str) -> None:
    figures = [pl.col("time_stamp").min().alias("first"), pl.col("time_stamp").max().alias("last")]
    numbers: list[str] = []  # Polars would take them for text where a log begins with idle GPUs.
    if log_format == "python":
        figures += of_polls("used_power_W") + of_polls("used_gpu_memory_MiB")
    else:
        figures += of_spans("power_max_W", "power_mean_W", "power_std_W")
        figures += of_spans("tracked_peak_MiB", "tracked_mean_MiB", "tracked_std_MiB")
        numbers = ["power_std_W", "tracked_peak_MiB", "tracked_mean_MiB", "tracked_std_MiB"]
    log = pl.scan_csv(path, schema_overrides=dict.fromkeys(numbers, pl.Float64))
    print(log.drop_nulls("pid").group_by("gpu_uuid").agg(figures).sort("gpu_uuid").collect())


main(*sys.argv[1:])

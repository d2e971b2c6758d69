"""The reader's table, as a Polars user would compute it."""

import sys

import polars as pl


def spread(name: str) -> list[pl.Expr]:
    column = pl.col(name)
    return [column.max().alias(f"{name} max"), column.mean().alias(f"{name} mean"), column.std().alias(f"{name} std")]


def main(path: str, power: str, memory: str) -> None:
    times = [pl.col("time_stamp").min().alias("first"), pl.col("time_stamp").max().alias("last")]
    print(pl.scan_csv(path).group_by("gpu_uuid").agg(spread(power) + spread(memory) + times).sort("gpu_uuid").collect())


main(*sys.argv[1:])

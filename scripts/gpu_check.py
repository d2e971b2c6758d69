"""Checks bin/tracker against nvidia-smi on a real GPU that nothing else uses.

Exit status: 0 if all agrees, 1 if not, 77 if the check could not run.
"""

import csv
import importlib.util
import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path
from typing import Dict, List, NamedTuple, NoReturn, Sequence

from gpu_load import HELD_MIB, ROW_SECONDS, SPIKE_MIB

HERE = Path(__file__).resolve().parent
TRACKER, READER = str(HERE.parent / "bin/tracker"), str(HERE.parent / "bin/reader")
LOAD = [sys.executable, str(HERE / "gpu_load.py")]
SECONDS = 40
DID_NOT_RUN = 77

Row = Dict[str, str]


class Sample(NamedTuple):
    time: float
    value: float


class Verdicts:
    def __init__(self) -> None:
        self.failed = 0

    def require(self, holds: bool, claim: str) -> None:
        self.failed += not holds
        print("ok      " if holds else "FAILED  ", claim)

    def compare(self, what: str, ours: float, theirs: float, percent: float) -> None:
        agrees = abs(ours - theirs) <= theirs * percent / 100
        self.require(agrees, f"{what}: {ours:.4g} against {theirs:.4g}, to be within {percent:g}%")


class Watcher:
    """nvidia-smi, asking for one value every second."""

    def __init__(self, uuid: str, query: str, log: Path) -> None:
        self.log = log
        command = ["nvidia-smi", "-i", uuid, query, "--format=csv,noheader,nounits", "-l", "1"]
        with log.open("w") as output:
            self.process = subprocess.Popen(command, stdout=output)

    def stop(self) -> float:
        """Returns the CPU seconds that it used."""
        self.process.send_signal(signal.SIGINT)
        _, _, usage = os.wait4(self.process.pid, 0)
        return float(usage.ru_utime + usage.ru_stime)

    def samples(self, start: float, end: float) -> List[Sample]:
        lines = re.findall(r"^(\S+ \S+), ([\d.]+)\n", self.log.read_text(), re.MULTILINE)
        samples = [Sample(datetime.strptime(t, "%Y/%m/%d %H:%M:%S.%f").timestamp(), float(x)) for t, x in lines]
        inside = [s for s in samples if start <= s.time <= end]
        if len(inside) < 2:
            sys.exit(f"FAILED   nvidia-smi gave no figures to compare with; it wrote {self.log.read_text()[:200]!r}")
        return inside


def did_not_run(why: str) -> NoReturn:
    print(f"gpu-check did not run: {why}")
    sys.exit(DID_NOT_RUN)


def output_of(command: Sequence[str]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, universal_newlines=True).stdout


def read_rows(path: Path) -> List[Row]:
    with path.open(newline="", encoding="utf-8") as log:
        return list(csv.DictReader(log))


def numbers(rows: List[Row], column: str) -> List[float]:
    return [float(row[column]) for row in rows if row[column]]


def choose_gpu() -> str:
    if not shutil.which("nvidia-smi"):
        did_not_run("there is no nvidia-smi, so no NVIDIA GPU")
    query = ["nvidia-smi", "--query-gpu=uuid,name,driver_version", "--format=csv,noheader"]
    listing = subprocess.run(query, stdout=subprocess.PIPE, universal_newlines=True)
    if listing.returncode != 0 or not listing.stdout.startswith("GPU-"):
        did_not_run(f"nvidia-smi shows no GPU: {listing.stdout.strip()}")
    if not importlib.util.find_spec("torch"):
        did_not_run(f"{sys.executable} has no PyTorch")
    first = listing.stdout.splitlines()[0]
    print(first)
    return first.split(",")[0]


def tracked(uuid: str, log: Path, flags: Sequence[str], command: Sequence[str]) -> str:
    # --all, because in a container the driver's PIDs may not be ours.
    return output_of([TRACKER, "-q", "--all", "-g", uuid, "-o", str(log), *flags, "--", *command])


def check_figures(verdicts: Verdicts, uuid: str, scratch: Path) -> None:
    alone = json.loads(output_of([*LOAD, str(SECONDS)]))["products_per_second"]
    power = Watcher(uuid, "--query-gpu=timestamp,power.draw", scratch / "power.txt")
    memory = Watcher(uuid, "--query-compute-apps=timestamp,used_memory", scratch / "memory.txt")
    log, began = scratch / "figures.csv", time.time()
    try:
        watched = json.loads(tracked(uuid, log, ["-i", str(ROW_SECONDS)], [*LOAD, str(SECONDS)]))["products_per_second"]
    finally:
        their_cpu, elapsed = power.stop() + memory.stop(), time.time() - began

    rows = read_rows(log)
    figures = {}
    for phase in ("steady", "spike"):
        own = [row for row in rows if row["phase"] == phase]
        start, end = float(own[0]["unix_time_s"]) - float(own[0]["span_s"]), float(own[-1]["unix_time_s"])
        ours = json.loads(output_of([READER, "--format", "json", "--no-plots", "--phase", phase, str(log)]))["gpus"][0]
        figures[phase] = ours["memory_MiB"]["max"]
        verdicts.compare(f"peak memory in MiB, {phase}", figures[phase], max(s.value for s in memory.samples(start, end)), 1)
        watts = statistics.mean(s.value for s in power.samples(start, end))
        verdicts.compare(f"mean power in W, {phase}", ours["power_W"]["mean"], watts, 5)
        verdicts.compare(f"energy in Wh, {phase}", ours["energy_recorded_Wh"], watts * (end - start) / 3600, 5)
    verdicts.require(figures["steady"] >= HELD_MIB, f"the peak covers the {HELD_MIB} MiB that the load holds")
    verdicts.compare("the spike in MiB, against its known size", figures["spike"] - figures["steady"], SPIKE_MIB, 1)
    verdicts.require(max(numbers(rows, "used_gpu_memory_MiB")) < figures["spike"], "the spike fell between two rows")

    our_cpu = float(re.findall(r"used ([\d.]+) s of CPU", rows[-1]["note"])[0])
    print(f"CPU, as a share of one core: tracker {our_cpu / elapsed:.3%}, the two nvidia-smi {their_cpu / elapsed:.3%}")
    print(f"slowdown of the load under both tools: {1 - watched / alone:.2%}")


def check_profile(verdicts: Verdicts, uuid: str, log: Path, profiler: Sequence[str]) -> None:
    setting = "under Nsight Compute" if profiler else "alone"
    printed = tracked(uuid, log, ["-i", "1", "-m", "profile", "--buffers"], [*profiler, *LOAD, "8"])
    if profiler:
        verdicts.require("==PROF== Profiling" in printed and "==ERROR==" not in printed, "Nsight Compute profiled beside the tracker")
    rows = read_rows(log)
    steady = [row for row in rows if row["phase"] == "steady"]

    if "GPM needs" in rows[0]["note"] or "has no nvmlGpm" in rows[0]["note"]:
        print(f"not run  GPM, {setting}: this GPU or driver has none")
    else:
        for column in ("sm_active_percent", "tensor_active_percent"):
            values = numbers(steady, column)
            busy = len(values) >= len(steady) / 2 and 20 < statistics.mean(values) <= 100
            verdicts.require(busy, f"{column} shows the load, {setting}: {values}")

    samples = [row for row in read_rows(log.with_suffix(".samples.csv")) if row["metric"] == "power_W"]
    times = numbers(samples, "unix_time_s")
    verdicts.require(len(times) > 2 * len(rows), f"{len(times)} buffered power samples for {len(rows)} rows, {setting}")
    verdicts.require(times == sorted(set(times)), "no sample came twice")
    verdicts.require(not any("buffer_overrun" in row["event"] for row in rows), "no buffer overran")
    start, end = float(steady[0]["unix_time_s"]), float(steady[-1]["unix_time_s"])
    inside = [row for row in samples if start < float(row["unix_time_s"]) <= end]
    if inside:
        polled = statistics.mean(numbers(steady[1:], "power_mean_W"))
        verdicts.compare("mean buffered power in W, against polled", statistics.mean(numbers(inside, "value")), polled, 5)
    else:
        verdicts.require(False, "the samples' times fall within the run")


def main() -> int:
    uuid = os.environ["CUDA_VISIBLE_DEVICES"] = choose_gpu()
    verdicts = Verdicts()
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        check_figures(verdicts, uuid, scratch)
        check_profile(verdicts, uuid, scratch / "profile.csv", [])
        ncu = ["ncu", "--launch-count", "20"]
        if not shutil.which("ncu"):
            print("not run  GPM and buffers under Nsight Compute: there is no ncu")
        elif subprocess.run([*ncu, *LOAD, "0"], stdout=subprocess.DEVNULL).returncode != 0:
            print("not run  GPM and buffers under Nsight Compute: ncu fails here even without the tracker")
        else:
            check_profile(verdicts, uuid, scratch / "nsight.csv", ncu)
    print(f"{verdicts.failed} checks failed")
    return 1 if verdicts.failed else 0


if __name__ == "__main__":
    sys.exit(main())

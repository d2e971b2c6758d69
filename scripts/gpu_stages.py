"""The stages of gpu_check.py. Each leaves its files in the working directory.

    gpu_stages.py STAGE
"""

import csv
import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path
from typing import Callable, Dict, List, NamedTuple, Sequence

from gpu_load import HELD_MIB, ROW_SECONDS, SPIKE_MIB

HERE = Path(__file__).resolve().parent
TRACKER, READER = str(HERE.parent / "bin/tracker"), str(HERE.parent / "bin/reader")
LOAD = [sys.executable, str(HERE / "gpu_load.py")]
NO_GPU = 77

Row = Dict[str, str]
failures: List[str] = []


def require(holds: bool, claim: str) -> None:
    print("ok      " if holds else "FAILED  ", claim)
    if not holds:
        failures.append(claim)


def compare(what: str, ours: float, theirs: float, percent: float) -> None:
    require(abs(ours - theirs) <= theirs * percent / 100, f"{what}: {ours:.5g} against {theirs:.5g}, to be within {percent:g}%")


def output_of(command: Sequence[str]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, universal_newlines=True).stdout


def save(name: str, command: Sequence[str]) -> bool:
    with open(name, "a") as output:
        try:
            return subprocess.run(command, stdout=output, stderr=output).returncode == 0
        except OSError as error:
            print(error, file=output)
            return False


def read_rows(path: str) -> List[Row]:
    with open(path, newline="", encoding="utf-8") as log:
        return list(csv.DictReader(log))


def numbers(rows: List[Row], column: str) -> List[float]:
    return [float(row[column]) for row in rows if row[column]]


def choose_gpu() -> str:
    """Returns the UUID of the first GPU that is ours, and puts the load on it."""
    save("gpus.txt", ["nvidia-smi", "-L"])
    uuids: List[str] = re.findall(r"UUID: (GPU-[\w-]+)", Path("gpus.txt").read_text())
    if not uuids:
        print("not run  nvidia-smi shows no GPU")
        sys.exit(NO_GPU)
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")[0]
    if first.isdigit() and int(first) < len(uuids):
        first = uuids[int(first)]
    os.environ["CUDA_VISIBLE_DEVICES"] = first if first.startswith(("GPU-", "MIG-")) else uuids[0]
    return os.environ["CUDA_VISIBLE_DEVICES"]


def tracked(uuid: str, flags: Sequence[str], command: Sequence[str]) -> str:
    # --all, because in a container the driver's PIDs may not be ours.
    return output_of([TRACKER, "--all", "-g", uuid, "-o", "log.csv", *flags, "--", *command])


def speed(printed: str) -> float:
    return float(json.loads(printed)["launches_per_second"])


class Smi:
    """nvidia-smi, asking every second."""

    def __init__(self, uuid: str, query: str, log: str) -> None:
        self.log = Path(log)
        with self.log.open("w") as output:
            self.process = subprocess.Popen(["nvidia-smi", "-i", uuid, query, "--format=csv,noheader,nounits", "-l", "1"], stdout=output)

    def stop(self) -> None:
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def values(self, start: float, end: float) -> List[float]:
        lines = re.findall(r"^(\S+ \S+), ([\d.]+)\n", self.log.read_text(), re.MULTILINE)
        inside = [float(x) for t, x in lines if start <= datetime.strptime(t, "%Y/%m/%d %H:%M:%S.%f").timestamp() <= end]
        if len(inside) < 2:
            sys.exit(f"FAILED   nvidia-smi gave no figures to compare with; it wrote {self.log.read_text()[:200]!r}")
        return inside


def print_costs(pids: Dict[str, int], seconds: float) -> None:
    def cpu_seconds(pid: int) -> float:
        return time.clock_gettime(~pid << 3 | 2)  # clock_getcpuclockid, which Python lacks

    before = {name: cpu_seconds(pid) for name, pid in pids.items()}
    time.sleep(seconds)
    for name, pid in pids.items():
        share = (cpu_seconds(pid) - before[name]) / seconds
        memory = dict(re.findall(r"(\w+):\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text()))
        peak, private = (int(memory[key]) / 1024 for key in ("VmHWM", "RssAnon"))
        print(f"cost     {name}: {before[name]:.2f} s of CPU to start, then {share:.3%} of a core; {peak:.1f} MiB at the peak, {private:.1f} MiB private")


def versions() -> None:
    for command in (["uname", "-srm"], [sys.executable, "-V"], [TRACKER, "--version"], ["cat", "/proc/driver/nvidia/version"], ["readlink", "/proc/self/ns/pid"]):
        save("versions.txt", command)
    save("nvidia-smi.txt", ["nvidia-smi", "-q"])
    checked = save("check.txt", [TRACKER, "--check"])
    print("gpu     ", output_of(["nvidia-smi", "-i", choose_gpu(), "--query-gpu=name,driver_version", "--format=csv,noheader"]).strip())
    require(checked, "tracker --check runs")


def answers() -> None:
    choose_gpu()
    record = [sys.executable, str(HERE / "nvml_answers.py")]
    with open("idle.txt", "w") as output:
        require(subprocess.run([*record, "2"], stdout=output).returncode == 0, "NVML's answers are recorded on an idle GPU")
    load = subprocess.Popen([*LOAD, "60"])
    time.sleep(5)
    with open("loaded.txt", "w") as output:
        require(subprocess.run([*record, "4"], stdout=output).returncode == 0 and load.poll() is None, "and under the load")
    save("check.txt", [TRACKER, "--check"])
    save("nvidia-smi.txt", ["nvidia-smi", "-q"])
    load.kill()
    load.wait()


def background() -> None:
    """Plain `tracker &`, with the default filter."""
    uuid = choose_gpu()
    tracker = subprocess.Popen([TRACKER])
    quantities = "timestamp,memory.used,power.draw,utilization.gpu,clocks_throttle_reasons.active,temperature.gpu,clocks.sm"
    others = [Smi(uuid, "--query-gpu=" + quantities, "gpu.txt"), Smi(uuid, "--query-compute-apps=timestamp,pid,used_memory", "apps.txt")]
    load = subprocess.Popen([*LOAD, "32"], stdout=subprocess.DEVNULL)
    time.sleep(4)
    print_costs({"tracker": tracker.pid, "nvidia-smi for the GPU": others[0].process.pid, "nvidia-smi for its processes": others[1].process.pid}, 30)
    require(load.wait() == 0, "the load runs")
    tracker.terminate()
    require(tracker.wait() == 0, "the tracker ends on SIGTERM")
    for smi in others:
        smi.stop()
    log = str(next(Path().glob("*.csv")))
    own = [row for row in read_rows(log) if row["pid"] == str(load.pid)]
    require(bool(own), "the default filter finds the load by its PID")
    require(max(numbers(own, "process_peak_MiB"), default=0) >= HELD_MIB, f"and the {HELD_MIB} MiB that it holds")
    require(save("reader.txt", [READER, "--no-plots", log]), "the reader reads the log")


def figures() -> None:
    uuid = choose_gpu()
    power, memory = Smi(uuid, "--query-gpu=timestamp,power.draw", "power.txt"), Smi(uuid, "--query-compute-apps=timestamp,used_memory", "memory.txt")
    tracked(uuid, ["-i", str(ROW_SECONDS)], [*LOAD, "30", "spike"])
    power.stop()
    memory.stop()
    rows, peaks = read_rows("log.csv"), {}
    for phase in ("steady", "spike"):
        own = [row for row in rows if row["phase"] == phase]
        start, end = float(own[0]["unix_time_s"]) - float(own[0]["span_s"]), float(own[-1]["unix_time_s"])
        ours = json.loads(output_of([READER, "--format", "json", "--no-plots", "--phase", phase, "log.csv"]))["gpus"][0]
        peaks[phase], watts = ours["memory_MiB"]["max"], statistics.mean(power.values(start, end))
        compare(f"peak memory in MiB, {phase}", peaks[phase], max(memory.values(start, end)), 1)
        compare(f"mean power in W, {phase}", ours["power_W"]["mean"], watts, 5)
        compare(f"energy in Wh, {phase}", ours["energy_recorded_Wh"], watts * (end - start) / 3600, 5)
    require(peaks["steady"] >= HELD_MIB, f"the peak covers the {HELD_MIB} MiB that the load holds")
    compare("the spike in MiB, against its known size", peaks["spike"] - peaks["steady"], SPIKE_MIB, 1)
    require(max(numbers(rows, "used_gpu_memory_MiB")) < peaks["spike"], "the spike fell between two rows")

    spans = list({row["unix_time_s"]: row for row in rows}.values())
    counted = [i for i, row in enumerate(spans) if row["energy_counter_J"] and row["phase"] in ("steady", "spike")]
    if len(counted) < 2:
        print("not run  the energy counter: this GPU has none of its own")
        return
    spans = spans[counted[0] : counted[-1] + 1]
    counter = numbers(spans, "energy_counter_J")
    integrated = sum(float(row["power_mean_W"]) * float(row["span_s"]) for row in spans[1:])
    compare("the energy counter in J, against integrated power", counter[-1] - counter[0], integrated, 5)


def fast() -> None:
    """What polls every 10 ms cost the tracker and the load."""
    uuid = choose_gpu()
    alone = speed(output_of([*LOAD, "8"]))
    tracker = subprocess.Popen([TRACKER, "--all", "-g", uuid, "-o", "log.csv", "-i", "10ms"])
    load = subprocess.Popen([*LOAD, "8"], stdout=subprocess.PIPE, universal_newlines=True)
    time.sleep(3)
    print_costs({"tracker -i 10ms": tracker.pid}, 8)
    compare("launches a second under the tracker, against without", speed(load.communicate()[0]), alone, 2)
    time.sleep(1)
    tracker.terminate()
    require(tracker.wait() == 0, "the tracker ends on SIGTERM")
    times = sorted(set(numbers(read_rows("log.csv"), "unix_time_s")))
    print(f"cost     {len(times)} of {100 * (times[-1] - times[0]) + 1:.0f} polls were made")


def metrics(profiler: Sequence[str] = ()) -> None:
    printed = tracked(choose_gpu(), ["-i", "1", "-m", "all", "--buffers"], [*profiler, *LOAD, "8"])
    Path("load.txt").write_text(printed)
    if profiler:
        require("==PROF== Profiling" in printed and "==ERROR==" not in printed, "Nsight Compute profiled beside the tracker")
    rows = read_rows("log.csv")
    steady = [row for row in rows if row["phase"] == "steady"]
    for column in ("sm_active_percent", "fp32_active_percent", "process_sm_percent"):
        values = numbers(steady, column)
        if not values and re.search(r"unavailable: [^(]*" + column[: -len("_percent")], rows[0]["note"]):
            print(f"not run  {column}: this GPU or driver has none")
        else:
            require(len(values) >= len(steady) / 2 and 20 < statistics.mean(values) <= 100, f"{column} shows the load: {values}")

    samples = [row for row in read_rows("log.samples.csv") if row["metric"] == "power_W"]
    times = numbers(samples, "unix_time_s")
    require(len(times) > 2 * len(rows), f"{len(times)} buffered power samples for {len(rows)} rows")
    require(times == sorted(set(times)), "no sample came twice")
    require(not any("buffer_overrun" in row["event"] for row in rows), "no buffer overran")
    start, end = float(steady[0]["unix_time_s"]), float(steady[-1]["unix_time_s"])
    inside = numbers([row for row in samples if start < float(row["unix_time_s"]) <= end], "value")
    require(bool(inside), "the samples' times fall within the run")
    if inside:
        compare("mean buffered power in W, against polled", statistics.mean(inside), statistics.mean(numbers(steady[1:], "power_mean_W")), 5)


def nsight() -> None:
    choose_gpu()
    # Left to itself, ncu locks the GPU's clocks, and leaves them locked if it is killed.
    ncu = ["ncu", "--clock-control", "none", "--launch-count", "3"]
    if not shutil.which("ncu"):
        print("not run  there is no ncu")
    elif not save("alone.txt", [*ncu, *LOAD, "0"]):
        print("not run  ncu fails here even without the tracker")
    else:
        metrics(ncu)


class Stage(NamedTuple):
    run: Callable[[], None]
    limit: int  # in seconds


# What can upset a driver comes last.
STAGES = {
    "versions": Stage(versions, 40),
    "background": Stage(background, 80),
    "figures": Stage(figures, 110),
    "fast": Stage(fast, 70),
    "answers": Stage(answers, 70),
    "metrics": Stage(metrics, 60),
    "nsight": Stage(nsight, 100),
}

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # after & in a script, nvidia-smi would ignore it
    STAGES[sys.argv[1]].run()
    sys.exit(1 if failures else 0)

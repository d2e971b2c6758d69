package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// gpuCheck runs the script behind `make gpu-check` with this nvidia-smi and no
// CUDA, and unpacks its archive.
func (n *node) gpuCheck(smi string, status int, args ...string) string {
	n.Helper()
	scripts, err := filepath.Abs(repository + "/scripts")
	n.must(err)
	n.must(os.CopyFS(n.path("scripts"), os.DirFS(scripts)))
	tracker, err := exec.LookPath("tracker")
	n.must(err)
	n.must(os.Mkdir(n.path("bin"), 0o777))
	n.must(os.Symlink(tracker, n.path("bin/tracker")))
	n.command("sh", "-c", `printf '#!/bin/sh\n%s\n' "$0" >bin/nvidia-smi; chmod +x bin/nvidia-smi; touch bin/libcuda.so.1`, smi).start().wantExit(0)
	n.env = []string{"PATH=" + n.path("bin") + ":" + os.Getenv("PATH"), "LD_LIBRARY_PATH=" + n.path("bin") + ":" + filepath.Dir(standIn(n, n.release))}
	check := n.command("python3", append([]string{"scripts/gpu_check.py", "-o", "out.tar.gz"}, args...)...).start()
	check.wantExit(status)
	n.command("tar", "xf", "out.tar.gz").start().wantExit(0)
	n.env = nil
	return check.stdout.String()
}

// replay has the node's trackers get a real driver's recorded answers.
func (n *node) replay(answers string) {
	library := build(n, "replay/libnvidia-ml.so.1", []string{standInDir}, func(output string) *exec.Cmd {
		return compileC(output, "-shared", "-fPIC", standInDir+"/replay.c")
	})
	answers, err := filepath.Abs(answers)
	n.must(err)
	n.env = []string{"LD_LIBRARY_PATH=" + filepath.Dir(library), "STANDIN_ANSWERS=" + answers}
}

func TestGPUCheckWithoutAGPU(t *testing.T) {
	n := newNode(t)
	n.play("node init=9")
	if said := n.gpuCheck("exit 9", 77); !strings.Contains(said, "did not run") {
		t.Error(said)
	}
	if text, _ := os.ReadFile(n.path("gpu-check/versions/check.txt")); !strings.Contains(string(text), "driver is not loaded") {
		t.Errorf("the archive has %q from --check", text)
	}
}

func TestGPUCheckOutlastsAHang(t *testing.T) {
	n := newNode(t)
	n.play("gpu")
	said := n.gpuCheck("sleep 600", 1, "--limit", "2", "versions", "figures")
	if strings.Count(said, "did not end within 2 s") != 2 || !strings.Contains(said, "failed: versions, figures") {
		t.Error(said)
	}
	if text, _ := os.ReadFile(n.path("gpu-check/figures/verdicts.txt")); !strings.Contains(string(text), "FAILED") {
		t.Errorf("the archive has the verdicts %q", text)
	}
}

func TestRecordedAnswersReplay(t *testing.T) {
	n := newNode(t)
	n.play("gpu gpm=1 power=321 module=100\ngpu mig=2\nproc pid=11 mib=700 sm=40\nproc gpu=1 instance=1 pid=12 mib=900")
	if said := n.gpuCheck(`echo "GPU 0: X (UUID: GPU-a0)"`, 1, "answers"); !strings.Contains(said, "FAILED   and under the load") {
		t.Errorf("without CUDA there is no load, but it said\n%s", said)
	}
	n.replay(n.path("gpu-check/answers/loaded.txt"))
	tracker := n.record("-a", "-m", "all", "--buffers")
	for _, cell := range []string{"process_sm_percent=40", "sm_active_percent=2", "pcie_recv_KB_per_s=5000", "module_power_instant_W=421"} {
		n.awaitRows(1, "pid=11", cell)
	}
	n.await("samples", func() bool { return len(n.soFar("log.samples.csv").where("metric=power_W", "value=321")) > 0 })
	tracker.stop()
	rows := n.log()
	n.wantAll(rows.where("gpu_index=0"), "tracked_peak_MiB=700", "power_mean_W=321", "gpu_memory_usable_MiB=81408", "energy_counter_J=")
	n.wantAll(rows.where("mig_uuid~MIG-a0010002"), "pid=12", "tracked_peak_MiB=900")
}

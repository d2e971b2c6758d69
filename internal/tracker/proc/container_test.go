package proc

import (
	"os"
	"testing"
)

func TestPIDsInAContainerCountIfTheyUseAGPU(t *testing.T) {
	f, table := newFakeProc(t, "/")
	f.add(fakeProcess{pid: 60, parent: 1})
	f.add(fakeProcess{pid: 61, parent: 1})
	f.add(fakeProcess{pid: 62, parent: 1}) // another user's, whose files cannot be listed
	for pid, file := range map[int]string{50: "/dev/nvidiactl", 60: "/dev/nvidia0", 61: "/dev/null"} {
		f.must(os.Mkdir(f.path(pid, "fd"), 0o777))
		f.must(os.Symlink(file, f.path(pid, "fd/3")))
	}
	if got := table.Identify(61); got.Name != "sim" {
		t.Errorf("on the host: %+v", got)
	}
	f.must(os.Symlink("pid:[4026532999]", f.path(50, "ns/pid")))
	for pid, resolves := range map[int]bool{50: false, 60: true, 61: false, 62: true, 63: false} {
		if got := table.Identify(pid); (got.Name == "sim") != resolves || (got.Hidden == "") != resolves {
			t.Errorf("in a container: %+v", got)
		}
	}
}

func TestThreadStandsForItsProcess(t *testing.T) {
	f, table := newFakeProc(t, "/")
	f.add(fakeProcess{pid: 60, parent: 1, start: 7})
	f.add(fakeProcess{pid: 64, parent: 1, start: 9})
	f.must(os.WriteFile(f.path(64, "status"), []byte("Tgid:\t60\n"), 0o666))
	if got := table.Identify(64); got.ID != (ID{PID: 60, Start: 7}) {
		t.Errorf("%+v", got)
	}
}

func TestAnotherUsersProcessMayBeOwnOnlyInAnotherContainer(t *testing.T) {
	for _, c := range []struct {
		name, own, other, namespacePIDs string
		want                            bool
	}{
		{name: "both on the host", own: "/user.slice/a", other: "/user.slice/b"},
		{name: "both in one container", own: "/docker/a", other: "/docker/a"},
		{name: "in two containers", own: "/docker/a", other: "/docker/b", want: true},
		{name: "in a container with the host's PIDs", own: "/user.slice/a", other: "/kubepods/b", want: true},
		{name: "with PIDs of its own", own: "/", other: "/", namespacePIDs: "60\t1", want: true},
	} {
		f, table := newFakeProc(t, c.own)
		f.add(fakeProcess{pid: 60, parent: 1, cgroup: c.other, namespacePIDs: c.namespacePIDs})
		if got := table.Identify(60); got.MaybeOwn != c.want {
			t.Errorf("%s: %+v", c.name, got)
		}
	}
}

package foreign

import (
	"fmt"
	"strings"
	"testing"

	"gputrack/internal/csvlog"
)

// inTurn returns a log of evenly spaced rows, which have each of the cells in turn.
func inTurn(names string, cells ...string) string {
	text := "timestamp," + names + ",gpu_power_w\n"
	for row := range 24 {
		text += fmt.Sprintf("%d,%s,50\n", 1774432800+5*row, cells[row%len(cells)])
	}
	return text
}

func expectGPUs(t *testing.T, text string, options Options, want int) {
	t.Helper()
	gpus := map[[2]string]bool{}
	reader := Reader{Options: options}
	_, err := reader.Read(strings.NewReader(text), func(rows []csvlog.Record) error {
		gpus[[2]string{rows[0].Labels.Host, rows[0].Labels.GPU}] = true
		return nil
	})
	if err != nil || len(gpus) != want {
		t.Errorf("%.90q gives the GPUs %v and %v, want %d", text, gpus, err, want)
	}
}

func TestAColumnThatSaysWhereAGPUIsTellsGPUsApart(t *testing.T) {
	for _, name := range []string{"node_name", "NodeID", "machine", "server", "ip"} {
		expectGPUs(t, inTurn("index,"+name, "0,11", "1,11", "0,12", "1,12"), Options{}, 4)
	}
}

func TestAPlaceThatTakesTurnsIsRefusedUntilItIsRenamed(t *testing.T) {
	for _, c := range []struct {
		names, renamed, rows string
		gpus                 int
	}{
		{"index,instance", "index,host", "0,11 1,11 0,12 1,12", 4},
		{"index,pod", "index,host", "0,11 1,11 0,12 1,12", 4},
		{"index,serial", "index,host", "0,11 1,11 0,12 1,12", 4},
		{"index,pci.bus_id", "index,host", "0,11 1,11 0,12 1,12", 4},
		{"index,serial", "index,host", "0,11 1,12 2,13 3,14 0,15", 5},
		{"index,pod", "index,host", "0,a 0,a 0,a 0,a 0,a 0,b", 2},
		{"rank", "index", "0 1 2", 3},
		{"node,local_rank", "node,index", "a,0 a,1 b,0 b,1", 4},
	} {
		rows := strings.Fields(c.rows)
		expectRefusal(t, inTurn(c.names, rows...), Options{}, "name it host or index")
		expectGPUs(t, inTurn(c.renamed, rows...), Options{}, c.gpus)
	}
}

func TestAnyOtherColumnThatTakesTurnsIsRefused(t *testing.T) {
	for _, c := range [][3]string{{"box", "a", "b"}, {"addr", "10.0.0.1", "10.0.0.2"}, {"rank", "0", "1"}, {"job_id", "7", "8"}, {"user", "ann", "bo"}} {
		text := inTurn("gpu_id,"+c[0], "0,"+c[1], "0,"+c[2])
		expectRefusal(t, text, Options{}, fmt.Sprintf("column %q, whose values take turns", c[0]))
		expectGPUs(t, text, columns("timestamp,index,host,power.draw"), 2)
		expectGPUs(t, text, Options{GPUsPerRound: 1}, 1)
	}
}

func TestNotEveryColumnThatChangesIsAnotherGPU(t *testing.T) {
	expectGPUs(t, inTurn("gpu_id,pstate", "0,P0", "0,P2"), Options{}, 1)
	expectGPUs(t, inTurn("gpu_id,loss", "0,0.5", "0,0.7"), Options{}, 1)
	expectGPUs(t, inTurn("gpu_id,stage", "0,train", "0,train", "0,train", "0,test"), Options{}, 1)
	expectGPUs(t, inTurn("gpu_id,model", "0,bert", "1,llama"), Options{}, 2)
	expectGPUs(t, inTurn("index,serial", "0,11", "1,12"), Options{}, 2)
}

func TestRowNumbersAreNoGPUs(t *testing.T) {
	for _, c := range []struct{ rows, milliseconds, gpus int }{{40, 10, 1}, {5, 10_000, 1}, {8, 3, 8}} {
		text := "index,timestamp,power.draw\n"
		for row := range c.rows {
			text += fmt.Sprintf("%d,%d,50\n", row, 1774432800000+row*c.milliseconds)
		}
		expectGPUs(t, text, Options{}, c.gpus)
	}
}

func TestRowsOfBenchmarksAreRefused(t *testing.T) {
	var sweep []string
	for batch := range 12 {
		sweep = append(sweep, fmt.Sprint("bert,", 1<<batch))
	}
	expectRefusal(t, inTurn("model,batch_size", sweep...), Options{}, "results of runs")
	expectGPUs(t, inTurn("model,batch_size", "bert,8"), Options{}, 1)
}

func TestTheHostsMemoryIsNotTheGPUs(t *testing.T) {
	for _, c := range []struct{ names, cells, want string }{
		{"cpu_percent,mem_used_mb,gpu_id", "40,60000,0", "NaN"},
		{"gpu_id,cpu_percent,mem_used_mb", "0,40,60000", "NaN"},
		{"gpu_id,mem_used_mb,vram_used_gb", "0,60000,10", "NaN"},
		{"gpu_id,memory_used,gpu_mem_used_mb", "0,60000,1000", "1000"},
		{"gpu_id,memory_used,cpu_percent", "0,1000,40", "1000"},
		{"gpu_id,mem_used_mb,cpu_percent", "0,1000,40", "1000"},
	} {
		text := "timestamp," + c.names + ",gpu_power_w\n1774432800," + c.cells + ",50\n"
		expectRead(t, c.names, text, Options{}, "03-25 10:00:00 0 "+c.want+"/50")
	}
}

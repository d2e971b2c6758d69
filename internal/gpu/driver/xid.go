package driver

import (
	"sync"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gputrack/internal/gpu"
)

const xidWait = time.Minute

// xidWatch waits for Xid errors on one thread for all GPUs. It knows them by
// their handles, as a GPU that has just failed cannot be asked for its UUID.
type xidWatch struct {
	set    nvml.EventSet
	broken string // why there is no set
	xids   chan gpu.Xid
	turn   chan struct{}

	mu    sync.Mutex
	uuids map[nvml.Device]string
}

func newXidWatch(l *library) *xidWatch {
	w := &xidWatch{xids: make(chan gpu.Xid, 64), turn: make(chan struct{}, 1), uuids: map[nvml.Device]string{}}
	if q := l.query(gpu.XidEvents, "nvmlEventSetCreate", "nvmlDeviceRegisterEvents", "nvmlEventSetWait_v2"); q.lacks != "" {
		w.broken = "this driver has no " + q.lacks
		return w
	}
	var ret nvml.Return
	if w.set, ret = l.EventSetCreate(); ret != nvml.SUCCESS {
		w.broken = describe(ret)
	}
	return w
}

// register adds a GPU, or says why it cannot.
func (w *xidWatch) register(board nvml.Device, uuid string) (whyNot string) {
	if w.broken != "" {
		return w.broken
	}
	// The set is shared, so changes to it take turns; one that hangs is passed over.
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
	case <-time.After(time.Second):
		return "a call to the driver does not return"
	}
	if ret := board.RegisterEvents(nvml.EventTypeXidCriticalError, w.set); ret != nvml.SUCCESS {
		return describe(ret)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.uuids[board] = uuid
	return ""
}

func (w *xidWatch) start() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.uuids) > 0 {
		go w.run()
	}
}

func (w *xidWatch) run() {
	for {
		began := time.Now()
		event, ret := w.set.Wait(uint32(xidWait.Milliseconds()))
		if ret != nvml.SUCCESS {
			// With a lost GPU in the set, the call fails at once every time.
			time.Sleep(time.Second - time.Since(began))
			continue
		}
		w.mu.Lock()
		uuid := w.uuids[event.Device]
		w.mu.Unlock()
		w.xids <- gpu.Xid{UUID: uuid, Code: event.EventData}
	}
}

package analyze

import (
	"slices"

	"gputrack/internal/observe"
	"gputrack/internal/stats"
	"gputrack/internal/timeline"
	"gputrack/internal/usage"
)

// consumer adds up the timelines of GPUs that share logs.
type consumer struct {
	*analysis
	number  int
	devices []*device // by timeline.Moment.Instance
	logs    map[*timeline.Log]*openLog
	nodes   []*Node
	phases  phaseList

	tracked, simulated     bool
	spanCutByWindow, holed bool
}

// Take implements timeline.Consumer.
func (c *consumer) Take(m *timeline.Moment) (err error) {
	for len(c.devices) <= m.Instance {
		c.devices = append(c.devices, nil)
	}
	d := c.devices[m.Instance]
	if d == nil {
		d = newDevice(m, c.binLimit(len(c.devices)))
		c.devices[m.Instance] = d
	}
	c.tracked = c.tracked || m.InScope
	if m.Excluded {
		d.goesOn = d.goesOn && m.Role != timeline.Speaks
		return nil
	}
	a := d.account
	if m.Labels != d.labels || m.Log != a.log.Log || m.From >= a.days.To || m.From < a.days.From {
		if a, err = c.accountOf(d, m, m.Labels, forGPU|forRun); err != nil {
			return err
		}
	}
	counts := a.window == nil && len(c.Phases) == 0 || c.selects(a, m)
	switch {
	case m.Role == timeline.Speaks && counts:
		err = c.takeSpeaker(d, a, m)
	case m.Role == timeline.Speaks:
		if d.goesOn && a.window != nil && len(c.Phases) == 0 {
			d.leftAt = m.Offset
		}
		d.goesOn, d.marked = false, true
		// Utilisation that is always 100 may be a stuck sensor.
		a.noteWork(m.Others > 0 || m.InUse > 0 && (m.HasProcesses || m.Util.Min() < 100))
	case counts:
		err = c.takeOther(d, a, m)
	}
	if m.Events != nil && err == nil {
		err = c.takeEvents(d, a, m)
	}
	return err
}

// Divides implements timeline.Consumer.
func (c *consumer) Divides(i stats.Interval, offset int32) bool {
	const quarter = 15 * stats.Minute // every zone's months begin on one
	return c.series != nil || c.EachRunsWindow && !c.Window.IsOpen() || c.window.Divides(i, observe.Ahead(offset)) || c.By == ByMonth && i.From/quarter != i.To/quarter
}

// selects reports whether a moment is in the phase and the window. A single
// poll and the time before it can lie on either side of the window's edge.
func (c *consumer) selects(a *account, m *timeline.Moment) bool {
	if !selected(c.Phases, m.Phase) || a.window == nil {
		return selected(c.Phases, m.Phase)
	}
	stretch, poll := a.window.Holds(m.Whole, observe.Ahead(m.Offset)), a.holds(m.Whole.To, m.Offset)
	if lost := a.window.Clip(m.Whole, observe.Ahead(m.Offset)); !stretch && lost.Length() > 0 && c.EachRunsWindow {
		a.open.noteLostAtEdge(lost)
	}
	switch {
	case m.Spans:
		c.spanCutByWindow = c.spanCutByWindow || poll && !stretch
		return stretch
	case poll && !stretch:
		m.From, m.Usage = m.To, usage.Usage{}
	case stretch && !poll:
		m.Polls, m.Memory, m.Power, m.Util, m.Peak, m.WholePeak = 0, stats.Summary{}, stats.Summary{}, stats.Summary{}, unknown, unknown
		m.Processes, m.Metrics = m.Processes[:0], m.Metrics[:0]
	}
	return stretch || poll
}

func (a *account) holds(at int64, offset int32) bool {
	return a.window == nil || a.window.Holds(stats.Interval{From: at, To: at}, observe.Ahead(offset))
}

func (c *consumer) takeSpeaker(d *device, a *account, m *timeline.Moment) error {
	if m.Labels != d.labels || a != d.account || d.marked {
		if err := c.enter(a, m, m.Labels); err != nil {
			return err
		}
		if before := d.account; a.group != nil && (before == nil || d.marked || before.open != a.open || before.phase != a.phase) {
			a.group.Count++
		}
		// The time between a node's jobs is a run of its own, but its GPU is not unused.
		if before := d.account; before != nil && before.log == a.log && (before.run.Job == "") != (a.run.Job == "") {
			before.noteWork(before.run.Job == "")
			a.noteWork(a.run.Job == "")
		}
		c.phases.note(d, m.Phase, m.From)
		c.holed = c.holed || d.leftAt != observe.NoZone && d.leftAt != m.Offset
	}
	if m.From != d.end || m.Events != nil || !d.goesOn {
		d.follow(a, m)
	}
	if m.Lost && !d.lost {
		a.inRun.noteFault(observe.FaultLost, m.To)
	}
	d.labels, d.account, d.end, d.lost, d.marked = m.Labels, a, m.To, m.Lost, false
	if d.noteSampling(m); d.Board != "" {
		d.measure(m)
	}
	return c.share(d, a, m, forGPU|forRun)
}

// share gives a moment to its account or, if its processes are of several jobs, to each of them its own.
func (c *consumer) share(d *device, a *account, m *timeline.Moment, counts share) (err error) {
	if c.series != nil {
		c.series.add(a, m)
	}
	if len(m.Processes) < 2 || !slices.ContainsFunc(m.Processes, func(p observe.Process) bool { return p.Job != m.Job }) {
		return a.take(m.Observation, m, 1)
	}
	if counts&forGPU != 0 {
		if a, err = c.entered(d, m, m.Labels, forGPU); err != nil {
			return err
		}
		a.add(m.Observation, 0)
	}
	jobs := m.ByJob()
	for i := range jobs {
		if a, err = c.entered(d, m, jobs[i].Labels, forRun); err != nil {
			return err
		}
		if err := a.take(&jobs[i], m, 1/float64(len(jobs))); err != nil {
			return err
		}
	}
	return nil
}

func (a *account) take(o *observe.Observation, m *timeline.Moment, share float64) error {
	a.Usage.Add(&m.Usage, share)
	if a.group != nil {
		a.group.time += o.Length()
	}
	a.add(o, share*m.Usage.Joules())
	return a.addProcesses(o)
}

// takeOther takes what a log adds while another speaks.
func (c *consumer) takeOther(d *device, a *account, m *timeline.Moment) (err error) {
	if m.Peak > d.unseen.peak && m.Role != timeline.Filler {
		d.unseen.peak, d.unseen.peakLog = m.Peak, m.Log.Name()
	}
	if m.Role == timeline.Guest && d.unseen.pidLog == "" {
		d.unseen.pid, d.unseen.pidLog = m.PID, m.Log.Name()
	}
	if speaker := d.account; speaker != nil && speaker.open != a.open && m.Length() > 0 && d.end >= m.To {
		a.open.overlapped.Store(true)
	}
	switch speaker := d.account; {
	case m.Role == timeline.Guest && m.Usage.Hours() > 0: // it is another run's
		if a, err = c.entered(d, m, m.Labels, forRun); err != nil {
			return err
		}
		return c.share(d, a, m, forRun)
	case speaker == nil || speaker.inRun == nil || speaker.closed:
	case m.Role == timeline.Guest:
		return speaker.addProcesses(m.Observation)
	case m.Role == timeline.Filler:
		speaker.addSummaries(m.Observation, stats.Interval{From: m.To, To: m.To})
	case m.Polls == 0 && speaker.log == a.log && d.goesOn && m.To > d.end:
		d.follow(speaker, m) // the tracker was there, but could not read the GPU
	}
	return nil
}

// takeEvents takes those of any log, whether it speaks or not.
func (c *consumer) takeEvents(d *device, a *account, m *timeline.Moment) error {
	e, at := m.Events, m.Whole.To
	if d.marked = d.marked || e.Mark && m.Role == timeline.Speaks && m.To == at; e.Ending.How != "" || e.OutOfMemory || e.Orphaned {
		a.open.noteEnding(e, m.Host, at)
	}
	if len(e.Faults) == 0 || !selected(c.Phases, m.Phase) || !a.holds(at, m.Offset) {
		return nil
	}
	if a.inRun == nil && d.account != nil && !d.account.closed && d.account.inRun != nil && d.end >= at {
		a = d.account
	} else if err := c.enter(a, m, m.Labels); err != nil {
		return err
	}
	for _, fault := range e.Faults {
		a.inRun.noteFault(fault, at)
	}
	return nil
}

// maxPhases is how many are kept for display; no figure depends on it.
const maxPhases = 5000

// phaseList follows the phases of the first GPU that has any: a job's GPUs go through them together.
type phaseList struct {
	leader *device
	phases []Phase
}

func (p *phaseList) note(d *device, name string, start int64) {
	if p.leader == nil && name != "" {
		p.leader = d
	}
	last := len(p.phases) - 1
	if d != p.leader || last >= maxPhases || last >= 0 && (p.phases[last].Name == name || start < p.phases[last].Start) {
		return
	}
	if last == maxPhases-1 {
		name = "" // so that no name is shown for time that is not its own
	}
	p.phases = append(p.phases, Phase{name, start})
}

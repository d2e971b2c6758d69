package foreign

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gputrack/internal/csvlog"
	"gputrack/internal/reader/foreign/spelling"
	"gputrack/internal/words"
)

// ownName is the ways in which people write one of nvidia-smi's names.
type ownName struct {
	name    string
	pattern func() *regexp.Regexp
	// Where no unit is written, the highest reading must lie between these. That
	// tells MiB from percent, GB and bytes, and W from kW and mW. Both are 0 for text.
	least, most float64
}

const memory, inMiB, inWatts, inPercent = `(mem|memory|vram|fb)`, `(mi?b)?$`, `(w|watts?)?$`, `(pct|perc|percent)?$`
const busy = `(util|utili[sz]ation|usage|load|busy)?`

// ownNames match a whole name, folded and without the words for a GPU. So
// "avg_power" and "system_power" match nothing. The first that matches counts.
var ownNames = []ownName{
	{"index", lazy(`^((device|dev|card)?(id|idx|index|num|number)?|minor(number)?)$`), 0, 0},
	{"uuid", lazy(`^uuid$`), 0, 0},
	{"pci.bus_id", lazy(`^((pci)?bus(id)?|serial(number)?)$`), 0, 0},
	{"host", lazy(`^(host|node|machine|server|ip)+(name|id|addr|address)?$`), 0, 0},
	{"process_name", lazy(`^(command|cmd|process)$`), 0, 0},
	{"timestamp", lazy(`^(t|utc|iso|8601|epoch|unix|wall|local|sample|date|time|stamp|[mun]?s|sec)+$`), 0, 0},
	{"-", lazy(`^(` + memory + `(util|pct|perc).*|util.*mem.*)$`), 0, 0}, // This is a share of time or of capacity.
	{"utilization.gpu", lazy(`^(sm)?` + busy + inPercent), 0, 100},
	{"utilization.encoder", lazy(`^` + busy + `(nv)?enc(oder?|oding)?` + busy + inPercent), 0, 100},
	{"utilization.decoder", lazy(`^` + busy + `(nv)?dec(oder?|oding)?` + busy + inPercent), 0, 100},
	{"encoder.stats.sessionCount", lazy(`^(nv)?enc(oder?)?(sessions?(count)?|fps)$`), 0, 100_000},
	{"power.draw", lazy(`^(power|pwr|pow)?(draw|usage|used|consumption)?(instant)?` + inWatts), 2, 2000},
	{"power.limit", lazy(`^(power|pwr)(limit|cap)` + inWatts), 2, 2000},
	{"memory.used", lazy(`^(used)?` + memory + `*(used|usage)?` + inMiB), 200, 300_000},
	{"memory.total", lazy(`^(total` + memory + `?|` + memory + `total)` + inMiB), 200, 300_000},
	{"memory.free", lazy(`^(free` + memory + `?|` + memory + `free)` + inMiB), 200, 300_000},
	{"temperature.gpu", lazy(`^g?temp(erature)?(c|celsius)?$`), 0, 120},
	{"clocks.sm", lazy(`^(sm(clock|clk)?|clocks?sm|pclk)(mhz)?$`), 100, 5000},
	{"clocks.mem", lazy(`^(m|mem|memory)(clock|clk|mhz)+$`), 100, 20_000},
	{"fan.speed", lazy(`^fan(speed)?` + inPercent), 0, 100},
}

// These patterns are for folded names too.
var (
	gpuWord     = lazy(`gpu0?|nvidia|nvml|smi|cuda|dcgmfidev`)
	hostWord    = lazy(`cpu|^(sys|ram|swap|rss|disk)`)
	unitWord    = lazy(`(mi?b|[^a]w|watts?|pct|percent|mhz)$`)
	readingWord = lazy(`mem|vram|pow|pwr|watt|util`)
	timeWord    = lazy(`time|date|elapsed|^(t|ts|sec|seconds?)$`)
	totalWord   = lazy(`emission|co2|duration|runtime|^end(time|ts)`)
	otherUnit   = lazy(`([gk]i?b|bytes|[mk]w)$`)
	bareCPU     = lazy(`^cpu$`)
	secondGPU   = lazy(`gpu[1-9]`)
)

func foldOwnName(name string) string { return foldName(strings.ReplaceAll(name, "%", "pct")) }

// meaningOf returns the zero ownName for a name that has none.
func meaningOf(name string) ownName {
	folded := foldOwnName(name)
	bare := gpuWord().ReplaceAllString(folded, "")
	for _, own := range ownNames {
		if folded != "" && own.pattern().MatchString(bare) {
			return own
		}
	}
	return ownName{}
}

// saysGPU reports whether a name by itself shows that its column is about a GPU.
func saysGPU(name string) bool {
	folded := foldName(name)
	return gpuWord().MatchString(folded) || strings.Contains(folded, "vram") || strings.HasPrefix(folded, "fb")
}

// unknownHeaderIn returns the header that line seems to be, though its known names are not enough, or nil.
func unknownHeaderIn(line []byte) *header {
	h := findHeader(line)
	if h == nil || len(h.Columns) < 2 || h.isMonitor {
		return nil
	}
	meansNothing := func(c csvlog.Column) bool { return c.Role == csvlog.RoleIgnored && meaningOf(c.Name).name == "" }
	if !h.HasRole(csvlog.RoleStamp) && len(slices.DeleteFunc(slices.Clone(h.Columns), meansNothing)) < 2 {
		return nil
	}
	return h
}

// namesLike lists the names that match of the columns that are not read.
func (h *header) namesLike(pattern *regexp.Regexp) (names []string) {
	for _, c := range h.Columns {
		// Only nvidia-smi's names have dots.
		isOwners := !strings.Contains(c.Name, ".") && !h.isMonitor
		if c.Role == csvlog.RoleIgnored && isOwners && pattern.MatchString(foldName(c.Name)) {
			names = append(names, c.Name)
		}
	}
	return names
}

// unsureOf lists the columns that are not read, but may be readings.
func (h *header) unsureOf() []string {
	return slices.DeleteFunc(h.namesLike(readingWord()), func(name string) bool { return meaningOf(name).name == "-" })
}

// has reports whether a column has the meaning of this name of nvidia-smi's.
func (h *header) has(name string) bool {
	want := columnOf(name)
	return slices.ContainsFunc(h.Columns, func(c csvlog.Column) bool {
		return c.Role == want.Role && c.Label == want.Label && c.Field == want.Field && c.Metric == want.Metric
	})
}

// adoptOwnWords gives a meaning to each unknown column whose name and cells leave no doubt,
// and says so in one line. It returns an error unless the rows can be taken for polls of GPUs.
func (h *header) adoptOwnWords(s *sample, warn func(string)) error {
	for i, c := range h.Columns {
		// A query of nvidia-smi may have a name twice, and a column that repeats another does no harm.
		first := slices.IndexFunc(h.Columns, func(other csvlog.Column) bool { return other.Name == c.Name })
		own := meaningOf(c.Name)
		differs := first < i && own.most > 0 && !slices.EqualFunc(s.column(first), s.column(i), bytes.Equal)
		if differs || secondGPU().MatchString(foldName(c.Name)) {
			return errColumnPerGPU(c.Name)
		}
		// People's "gpu_util" and "memory_used" only happen to fold to known names, so they must pass as own words too.
		mustPass := !strings.ContainsAny(c.Name, ".[(") && !h.has("pid") && len(s.rows) > 0
		isInDoubt := foldName(c.Name) == "gpuutil" || own.most > 0 && !own.fits(c.Name, s.column(i))
		if mustPass && isInDoubt || own.most > 0 && h.mayBeHosts(i) {
			h.Columns[i] = csvlog.Column{Name: c.Name}
		}
		// pandas calls its row numbers "index", and a script's header may have "name" above nvidia-smi's stamp.
		hasTimesAsNames := c.Label == csvlog.LabelModel && slices.ContainsFunc(s.column(i), isTime)
		if c.Name == "index" && s.countsRows(i) || hasTimesAsNames {
			h.Columns[i] = csvlog.Column{}
		}
	}
	isUnderstood := h.measures()
	var taken []string
	// Of "mem_used" and "gpu_mem_used", the second must get the meaning.
	for _, explicit := range []bool{true, false} {
		for i, c := range h.Columns {
			if saysGPU(c.Name) != explicit {
				continue
			}
			if name := h.adopt(i, s.column(i)); name != "" {
				taken = append(taken, c.Name+" as "+name)
			}
		}
	}
	if !isUnderstood {
		h.Source = "a script that asks nvidia-smi or NVML"
		if err := h.whyNoPolls(s); err != nil {
			return err
		}
	}
	if taken != nil {
		warn("has its own names for columns; the reader takes " + strings.Join(taken, ", "))
	}
	hasMemory := h.has("memory.used") || h.has("used_memory")
	if len(h.unsureOf()) > 0 && !(hasMemory && h.has("power.draw")) {
		warn(h.doubts())
	}
	return nil
}

// adopt gives a column the meaning of its name, and returns nvidia-smi's name for that. In doubt it returns "".
func (h *header) adopt(column int, cells [][]byte) string {
	c := &h.Columns[column]
	own := meaningOf(c.Name)
	name, isNumber := own.name, own.most > 0
	switch {
	case c.Role != csvlog.RoleIgnored, len(cells) == 0, isNumber && (h.mayBeHosts(column) || !own.fits(c.Name, cells)):
		return ""
	case name == "timestamp" && !isTime(cells[0]), name == "process_name" && !h.has("pid"):
		return ""
	case name == "pci.bus_id" && (h.namesGPU() || new(spelling.Dialect).IsMissing(cells[0])):
		return "" // The two GPUs of one board share a serial number, so any other id is better.
	case name == "index":
		name = h.kindOfID(c.Name, cells)
	case name == "memory.used" && h.has("pid"):
		name = "used_memory"
	}
	if name == "" || h.has(name) {
		return ""
	}
	meaning := columnOf(name)
	meaning.Name = c.Name
	*c = meaning
	return name
}

// mayBeHosts reports whether a column such as "power" or "memory_used" may be about the host. It may if another
// column says that it has the GPU's. Beside the host's readings, it must stand among the columns of a named GPU.
func (h *header) mayBeHosts(column int) bool {
	name := h.Columns[column].Name
	if saysGPU(name) || strings.Contains(name, ".") {
		return false
	}
	hasRival, followsGPU := false, false
	for i, c := range h.Columns {
		folded := foldName(c.Name)
		hasRival = hasRival || saysGPU(c.Name) && c.Role == csvlog.RoleIgnored &&
			meaningOf(otherUnit().ReplaceAllString(folded, "")).name == meaningOf(name).name
		if i < column {
			followsGPU = saysGPU(c.Name) || c.NamesGPU() || followsGPU && !hostWord().MatchString(folded)
		}
	}
	return hasRival || h.namesLike(hostWord()) != nil && !(h.namesGPU() && followsGPU)
}

// fits reports whether cells are numbers in the unit of nvidia-smi's column.
func (own ownName) fits(name string, cells [][]byte) bool {
	hasUnit := unitWord().MatchString(foldOwnName(name))
	highest, hasFraction, wanted := -1.0, false, columnOf(own.name).Unit
	for _, cell := range cells {
		if value, err := (&spelling.Dialect{Decimal: '.'}).Number(cell, wanted); err == nil && value >= 0 {
			hasUnit = hasUnit || !csvlog.IsDigit(cell[len(cell)-1])
			hasFraction = hasFraction || value > 0 && value < 1
			highest = max(highest, value)
		}
	}
	mayBeShareOfOne := hasFraction && highest <= 1
	return hasUnit && highest >= 0 || highest >= own.least && highest <= own.most && !mayBeShareOfOne
}

// kindOfID says what a column such as "gpu" holds. Its numbers may as well be the utilisation
// or a count of the rows, but only an index has a few small ones, each about equally often.
func (h *header) kindOfID(name string, cells [][]byte) string {
	occurrences, small := map[int]int{}, 0
	for _, cell := range cells {
		if n, err := new(spelling.Dialect).Whole(cell); err == nil && n < usualGPUsPerNode {
			occurrences[n]++
			small++
		}
	}
	counts := slices.Sorted(maps.Values(occurrences))
	isEven := small > len(cells)*4/5 && 2*counts[0] >= counts[len(counts)-1] && (counts[0] > 1 || saysGPU(name))
	isExplicit := saysGPU(name) && foldName(name) != "gpu"
	texts := slices.DeleteFunc(slices.Clone(cells), startsWithDigit)
	isNumeric := 2*len(texts) < len(cells)
	switch first := cells[0]; {
	case !isExplicit && (isNumeric && !isEven || h.namesLike(bareCPU()) != nil):
		return ""
	case isNumeric:
	case bytes.HasPrefix(first, []byte("GPU-")):
		return "uuid"
	case bytes.ContainsRune(first, ' ') && len(first) > len("GPU 10"):
		return "name"
	case saysGPU(name + string(first)):
		return "pci.bus_id" // Any text will do for that id, such as "cuda:0".
	default:
		return ""
	}
	// Beside a "gpu" that varies, "index" is something else.
	if i := slices.IndexFunc(h.Columns, isIndex); i >= 0 && len(counts) > 1 && saysGPU(name) && !saysGPU(h.Columns[i].Name) {
		h.Columns[i] = csvlog.Column{Name: h.Columns[i].Name}
	}
	return "index"
}

func isIndex(c csvlog.Column) bool { return c.Label == csvlog.LabelIndex }

// whyNoPolls returns an error unless a table in its owner's words can be taken for polls of GPUs.
func (h *header) whyNoPolls(s *sample) error {
	isOfGPU := func(c csvlog.Column) bool { return saysGPU(c.Name) && c.Role != csvlog.RoleIgnored }
	// Few things but GPUs are logged with all three of these.
	hasAllThree := h.has("utilization.gpu") && h.has("memory.used") && h.has("power.draw")
	isAboutGPUs := hasAllThree || slices.ContainsFunc(h.Columns, isOfGPU) || slices.ContainsFunc(h.unsureOf(), saysGPU)
	hasReading := slices.ContainsFunc(h.Columns, isReading)
	switch totals := h.namesLike(totalWord()); {
	case totals != nil:
		return notALog(fmt.Sprintf("has the column %q, so its rows seem to be totals of runs, not polls of GPUs; %s", totals[0], advice))
	case h.listsRuns(s):
		return notALog("has other settings, such as a model or a batch size, every few rows, " +
			"so its rows seem to be results of runs, not polls of GPUs; " + advice)
	case s.cells == 0 && isAboutGPUs:
		return csvlog.ErrNoRows
	case len(s.rows) == 0 && s.cells > 0:
		return notALog(fmt.Sprintf("has a header of %d names, but its rows have %d cells; "+
			"mend the header, or remove it and name the columns with --columns", len(h.Columns), s.cells))
	case isAboutGPUs && !hasReading && len(h.unsureOf()) > 0:
		return notALog(h.doubts())
	case !isAboutGPUs || !hasReading:
		return notALog("has no header with a column of GPU memory in use, power or utilisation, " +
			"so its rows may be about something else, such as whole nodes; " +
			"if they are polls of a GPU, give the header nvidia-smi's names, such as power.draw")
	case !slices.ContainsFunc([]string{"timestamp", "date", "time"}, h.has) && h.namesLike(timeWord()) == nil:
		return notALog("has no column of times, so its rows may be results of runs, not polls of GPUs; " + advice)
	}
	return nil
}

// doubts says what to type for the columns that the reader is unsure of.
func (h *header) doubts() string {
	return "has columns whose unit or meaning is in doubt, which are not read (" + words.List(h.unsureOf()) + "); " +
		"--columns takes nvidia-smi's name for each column, where memory is in MiB and power in W"
}

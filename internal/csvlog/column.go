package csvlog

import "gputrack/internal/metric"

// Role says how a column's cells are read.
type Role uint8

// The roles.
const (
	RoleIgnored      Role = iota
	RoleNumber            // a measurement
	RoleStamp             // a date and time
	RoleUnixTime          // the same instant as a RoleStamp, which then only gives the zone
	RoleDate              // a date, which becomes the RoleStamp before a layout is made
	RoleClock             // a time of day, which a Fallback joins to the RoleStamp
	RoleThrottleFlag      // one reason for lowered clocks, on or off
	RoleThrottleSet       // all such reasons, as names or as a mask in hex
	RoleLabel             // text
)

// LabelKind says which field of Labels a column fills.
type LabelKind uint8

// The kinds of label.
const (
	noLabel LabelKind = iota
	LabelUUID
	LabelIndex
	LabelBusID
	LabelMIG
	LabelModel
	LabelHost
	LabelJob
	LabelRestarts
	LabelJobEnd
	LabelRank
	LabelPID
	LabelUser
	LabelProcess
	LabelRunName
	LabelTracker
	LabelPhase
	LabelWorkUnit
	LabelEvent
	LabelNote
	LabelMetric
	LabelPort
	LabelFabric
	labelKinds
)

// Column says what to make of one column's cells. The zero Column is ignored.
type Column struct {
	Name   string // as the header spells it
	Role   Role
	Label  LabelKind       // of a RoleLabel
	Reason metric.Throttle // of a RoleThrottleFlag

	// The remaining fields describe a RoleNumber.
	Field Field
	Unit  string
	// Metric is set for one of package metric's quantities. Such a column is
	// read into its MetricField on request. Otherwise it is read only if it has a Field.
	Metric string
	// Rank orders several columns for one field. The lowest with a value counts.
	Rank int

	// summary is set if the column holds a span's last poll. It is the field
	// that sums up all of the span's polls, and so makes the column unneeded.
	summary Field
}

// NamesGPU reports whether the column tells which GPU a row is about.
func (c Column) NamesGPU() bool {
	return c.Label == LabelUUID || c.Label == LabelIndex || c.Label == LabelBusID
}

// Identifies reports whether the column tells which device or process a row is about.
func (c Column) Identifies() bool {
	return c.NamesGPU() || c.Label == LabelMIG || c.Label == LabelPID
}

func numberColumn(f Field, unit string) Column {
	return Column{Role: RoleNumber, Field: f, Unit: unit}
}

func lastPollColumn(f Field, unit string, summary Field) Column {
	return Column{Role: RoleNumber, Field: f, Unit: unit, summary: summary}
}

func labelColumn(kind LabelKind) Column { return Column{Role: RoleLabel, Label: kind} }

func flagColumn(reason metric.Throttle) Column {
	return Column{Role: RoleThrottleFlag, Reason: reason, summary: ThrottledPercent}
}

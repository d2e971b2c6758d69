package metric

// Ceiling is far above any true reading in this unit. What passes it is a driver's
// all-ones "no value", an underflow, or a number in another unit. The tracker
// writes nothing above it, so that the reader refuses none of its rows.
func Ceiling(unit string) float64 {
	switch unit {
	case "%", "°C", "C":
		return 1e3
	case "W", "MHz", "cores":
		return 1e5
	case "MiB":
		return 1e9
	}
	return 1e18 // low enough that sums of squares stay finite
}

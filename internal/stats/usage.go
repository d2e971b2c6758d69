package stats

// Complete is the share of the time from which on a figure counts as being of all of it.
const Complete = 0.99

// Usage is the time and energy of a GPU, or of any share of one or many.
type Usage struct {
	recorded, inUse     int64
	useKnown            int64 // the time for which it is known whether the GPU was in use
	withEnergy          int64 // the time that joules accounts for
	byCounter           int64 // the part of it that the GPU's own counter accounts for
	joules, inUseJoules float64

	// Both methods' results for the time in which both apply.
	checkedCounter, checkedIntegral float64
}

// addTime takes inUse as 1, 0, a share or NaN.
func (u *Usage) addTime(length int64, inUse float64) {
	u.recorded += length
	if inUse == inUse {
		u.useKnown += length
		u.inUse += int64(float64(length) * inUse)
	}
}

func (u *Usage) addEnergy(length int64, joules, inUseJoules float64) {
	if joules == joules {
		u.withEnergy += length
		u.joules += joules
		if inUseJoules == inUseJoules {
			u.inUseJoules += inUseJoules
		}
	}
}

// Merge adds another usage.
func (u *Usage) Merge(other Usage) {
	u.recorded += other.recorded
	u.inUse += other.inUse
	u.useKnown += other.useKnown
	u.withEnergy += other.withEnergy
	u.byCounter += other.byCounter
	u.joules += other.joules
	u.inUseJoules += other.inUseJoules
	u.checkedCounter += other.checkedCounter
	u.checkedIntegral += other.checkedIntegral
}

// TakeOver makes time that idle has booked as not in use u's time in use, at this power.
func (u *Usage) TakeOver(idle *Usage, length int64, watts float64) {
	moved := Usage{recorded: length, useKnown: length}
	if watts == watts && idle.withEnergy >= length {
		moved.withEnergy, moved.joules = length, min(watts*float64(length)/float64(Second), idle.joules-idle.inUseJoules)
		moved.byCounter = min(length, idle.byCounter)
	}
	idle.Merge(Usage{recorded: -length, useKnown: -length, withEnergy: -moved.withEnergy, byCounter: -moved.byCounter, joules: -moved.joules})
	moved.inUse, moved.inUseJoules = length, moved.joules
	u.Merge(moved)
}

// IdleTime is the time that is known not to have been in use.
func (u Usage) IdleTime() int64 { return u.useKnown - u.inUse }

// WithUseOf returns u with the whole of inUse as its part in use.
func (u Usage) WithUseOf(inUse Usage) Usage {
	u.inUse, u.inUseJoules = inUse.recorded, min(inUse.joules, u.joules)
	return u
}

// Hours is the time recorded, idle or not.
func (u Usage) Hours() float64 { return knownIf(u.recorded > 0, float64(u.recorded)/float64(Hour)) }

// HoursInUse is the time in which the GPU was in use.
func (u Usage) HoursInUse() float64 {
	return knownIf(u.UseShare() >= Complete, float64(u.inUse)/float64(Hour))
}

// WattHours is the energy of the time recorded.
func (u Usage) WattHours() float64 { return knownIf(u.withEnergy > 0, u.joules/3600) }

// WattHoursInUse is the energy of the time in use.
func (u Usage) WattHoursInUse() float64 {
	return knownIf(u.withEnergy > 0 && u.UseShare() >= Complete, u.inUseJoules/3600)
}

// EnergyShare is the share of the recorded time whose energy is known.
func (u Usage) EnergyShare() float64 {
	return knownIf(u.recorded > 0, float64(u.withEnergy)/float64(u.recorded))
}

// UseShare is the share of the recorded time for which it is known whether the GPU was in use.
func (u Usage) UseShare() float64 {
	return knownIf(u.recorded > 0, float64(u.useKnown)/float64(u.recorded))
}

// CounterShare is the share of the time with energy that the counter accounts for.
func (u Usage) CounterShare() float64 {
	return knownIf(u.withEnergy > 0, float64(u.byCounter)/float64(u.withEnergy))
}

// BothMethods gives the counter's and integrated power's watt-hours for the time in which both apply.
func (u Usage) BothMethods() (counter, integrated float64) {
	return u.checkedCounter / 3600, u.checkedIntegral / 3600
}

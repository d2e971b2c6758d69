// Package timeline reads the logs that watch a GPU side by side, and makes
// timelines of them in which no time comes twice: one of all logs, and one for each run.
//
// A file is not a log. A log is one logger's record: it may be rotated into many files,
// and one file may hold several logs. So the work has three steps:
//
//  1. [Scan] cuts each file into parts, each of one log (scan.go, part.go, split.go).
//  2. [NewPlan] links the parts into logs (link.go, daylight.go), finds their runs (runs.go), and
//     groups the logs that share GPUs (plan.go).
//  3. [Plan.Merge] pulls observations from the logs of a group (merge.go). Each goes to its board's
//     timeline of all logs, and to that of its run (stream.go, board.go). Where observations overlap, a timeline
//     (sweep.go) cuts them into segments with a role each (roles.go), and shares out the board's
//     energy (energy.go). Two things keep that fast with hundreds of logs (standby.go, parked.go).
//
// A quick plan from each file's first rows is enough for most inputs. Where the later rows
// prove it wrong, the merge ends with [ErrNeedFullScan], and the caller makes a plan from all rows.
// The merge keeps what it has learnt of each file, so that none is read a third time.
//
// Rows with a tracker's id say which log they belong to. For all other rows that has to be
// guessed, and guess.go has those guesses.
package timeline

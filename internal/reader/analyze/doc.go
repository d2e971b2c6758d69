// Package analyze adds up each GPU's timeline
// into the one [Result] that every output shows. [Analyze] does all of it:
//
//  1. The files are sorted into logs, companions and strays, and a plan is made (inputs.go).
//  2. An aggregator for each group of GPUs adds every segment to a subtotal (aggregate.go).
//     There is one for each log, GPU and run, and for each phase, period or user that the request
//     tells apart (key.go, subtotal.go, logs.go). A run has subtotals of its own timelines, and others
//     for its share of the totals (share.go). A cursor on each timeline finds the gaps (cursor.go).
//  3. A run is complete when the last of its logs is finished (runtable.go). Its subtotals are then
//     folded into its GPUs and the run itself (openrun.go), and into the rows of --by (group.go).
//  4. The runs are put together (assemble.go), and warnings say what is unknown (explain.go).
package analyze

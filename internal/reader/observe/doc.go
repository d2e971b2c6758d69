// Package observe turns the rows of any log into observations, so that
// no later stage knows a file's format or a column.
//
// An [Observation] is what one log says of one GPU in one stretch of time. A [Reader]
// gives a file's observations in batches. For speed it joins like rows into one
// observation, as far as the caller's [JoinRule] allows. It also marks the rows that
// the user's [Filter] excludes.
//
// A file that is not in time order goes through a [Spool]. Once a GPU's observations
// are in order, [Trapezoids] gives single polls a length, and [ManagedMemory] finds
// the memory that the driver does not list.
package observe

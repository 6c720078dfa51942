// Package delta publishes a table as a Delta Lake log.
//
// Each sync is one JSON commit, created only if its number is free. The first line holds the sync
// state and all that the next commit must know, so a sync never replays the log unless files
// leave it. Checkpoints, the hint and trimming come afterwards, and any run can redo them.
//
// The trap is that Delta has one way to find a column for all files, and engines disagree on what
// it is: Spark follows the mapping mode, delta-rs tries the field id and then the name, and DuckDB
// uses the name alone. So the plan checks every shape of file against each of those rules.
package delta

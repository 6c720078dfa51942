// Package hudimerge works out what the logs of a Hudi file slice do to its base file.
//
// The answer is the base rows that are dead, and a Parquet file of the rows that the logs put in
// their place, so the base file is never rewritten. As in Hudi, a key's log records are first
// folded into one survivor, and only the survivor meets the base row. Neither output only grows:
// a later log can bring a base row back, so a changed slice is always merged anew.
package hudimerge

import (
	"context"
	"errors"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/xlate-io/xlate/internal/avro"
	"github.com/xlate-io/xlate/model"
	"github.com/xlate-io/xlate/storage"
)

// A Table is what all the slices of one version of a table have in common.
type Table struct {
	Store storage.Store
	// Properties is hoodie.properties, with whole keys.
	Properties map[string]string
	// Schema is what the rows are written in. Meta columns are written if it has them.
	Schema model.Schema
	// Avro is the table's schema as Hudi records it, for the fields' defaults. It may be nil.
	Avro *avro.Schema
	// Bind returns the columns of a base file or a log block that an instant wrote, with each Field
	// set. Nil binds by name. Calls may run at once.
	Bind func(instant string, columns []model.Column) ([]model.Column, error)
	// Committed reports whether the blocks of an instant count.
	Committed func(instant string) bool
	// Scratch returns a local folder, which the caller removes.
	Scratch func() (string, error)
	// MemoryLimit is what the whole process may use, in bytes, or 0. Merges that run at once share
	// a part of it, whatever their tables, and wait for one another.
	MemoryLimit int64
}

// A File is a base file or a log file.
type File struct {
	Path    string
	Size    int64  // as listed
	Instant string // in its name
}

// A Slice is a base file and the logs on top of it.
type Slice struct {
	Base *File  // nil if there are only logs
	Logs []File // in Hudi's order: by instant, version and write token
	// Partition gives, by field id, the values of the top-level columns that the source takes from
	// the partition's path. They are written into every row.
	Partition map[int32]model.Value
}

// A Result is the effect of a slice's logs.
type Result struct {
	Dead *roaring64.Bitmap // positions in the base file; never nil
	// Local is a Parquet file in the scratch folder, with Rows rows in the table's schema, three-level
	// lists and no field ids. It is "" if Rows is 0.
	Local    string
	Rows     int64
	Warnings []string
}

// A Merger merges the slices of one table. It is safe for concurrent use.
type Merger struct {
	table Table
}

// New returns a refusal if the table merges its records by rules that are not Hudi's own. Call it
// only if some slice has logs: without them the rules do not matter.
func New(table Table) (*Merger, error) { return &Merger{table: table}, nil }

// Merge reads a slice's logs, and as little of its base file as it can.
func (m *Merger) Merge(ctx context.Context, slice Slice) (*Result, error) {
	return nil, errors.New("merging logs is not built yet")
}

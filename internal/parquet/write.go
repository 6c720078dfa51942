package parquet

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	arrow "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/xlate-io/xlate/model"
)

const (
	defaultRowGroupBytes = 32 << 20
	dictionaryBytes      = 256 << 10
	// arrow-go copies a page three times, so it should fit the processor's cache. A batch is never split.
	maxBatchBytes = 128 << 10
	pageSize      = 128 << 10
)

// WriterOptions adjust how a file is written.
type WriterOptions struct {
	FieldIDs bool // store each field's id
	Zstd     bool // in place of Snappy
	// RowGroupBytes is about the most that a row group takes in the file; the default is 32 MB.
	// Gathering one can take four times that in memory.
	RowGroupBytes int64
	// Plain turns dictionaries off, which is faster where most values are distinct.
	Plain    bool
	Metadata map[string]string // for the footer
}

// A Writer writes a file a row at a time. Lists have three levels, and columns have the names of
// Field.NameInFiles and the physical types that Iceberg prescribes. After an error it writes no more.
type Writer struct {
	fields  []model.Field
	layout  *layout
	limit   int64
	file    *file.Writer
	group   file.BufferedRowGroupWriter
	batches []batch
	rows    int64
	pending int // rows in the batches
	bytes   int // of text in the batches
	err     error
}

// NewWriter starts a file. Closing the writer does not close w.
func NewWriter(w io.Writer, schema model.Schema, options WriterOptions) (*Writer, error) {
	nodes, err := nodesOf(schema.Fields, options.FieldIDs)
	if err != nil {
		return nil, err
	}
	l := newLayout(&node{name: "schema", physical: group, typ: model.Type{Kind: model.Struct}, children: nodes})
	out, err := newFileWriter(w, l.root, options)
	if err != nil {
		return nil, err
	}
	batches := make([]batch, len(l.leaves))
	for i, leaf := range l.leaves {
		batches[i].node = leaf.node
	}
	return &Writer{fields: schema.Fields, layout: l, limit: cmp.Or(options.RowGroupBytes, defaultRowGroupBytes), file: out, batches: batches}, nil
}

func newFileWriter(w io.Writer, root *node, options WriterOptions) (out *file.Writer, err error) {
	codec := compress.Codecs.Snappy
	if options.Zstd {
		codec = compress.Codecs.Zstd
	}
	properties := arrow.NewWriterProperties(arrow.WithCompression(codec), arrow.WithDictionaryDefault(!options.Plain),
		arrow.WithDataPageSize(pageSize), arrow.WithDictionaryPageSizeLimit(dictionaryBytes), arrow.WithMaxRowGroupLength(math.MaxInt64))
	err = recovering(func() error {
		top, err := root.arrowNode()
		if err != nil {
			return err
		}
		// The wrapper hides any Close method of w, which arrow-go would call.
		if out, err = file.NewParquetWriterWithError(struct{ io.Writer }{w}, top.(*schema.GroupNode), file.WithWriterProps(properties)); err != nil {
			return err
		}
		for _, key := range slices.Sorted(maps.Keys(options.Metadata)) {
			if err := out.AppendKeyValueMetadata(key, options.Metadata[key]); err != nil {
				return err
			}
		}
		return nil
	})
	return out, err
}

// Write adds a row, which has a Datum for each field. The caller may then reuse it.
func (w *Writer) Write(row []Datum) error {
	if w.err == nil {
		w.err = w.shredMembers(w.fields, w.layout.parts, row, 0)
	}
	return w.EndRow()
}

func (w *Writer) shredMembers(fields []model.Field, parts []*part, items []Datum, rep int16) error {
	if len(items) != len(fields) {
		return fmt.Errorf("a row or a struct has %d values for %d fields", len(items), len(fields))
	}
	for i := range fields {
		if fields[i].Type.Kind == model.Void {
			continue
		}
		if err := w.shred(&fields[i], parts[0], &items[i], rep); err != nil {
			return err
		}
		parts = parts[1:]
	}
	return nil
}

// shred appends a datum to the leaves below it. The first entry of each gets the level rep.
func (w *Writer) shred(f *model.Field, p *part, d *Datum, rep int16) error {
	switch {
	case d.IsNull():
		if p.node.repetition == required {
			return fmt.Errorf("column %s is required, and a value is null", f.Name)
		}
		w.appendNulls(p.node, p.def-1, rep)
	case p.node.physical != group:
		w.Append(p.node.leaf, d.Value, p.def, rep)
	case p.kind == model.Struct:
		return w.shredMembers(f.Type.Fields, p.children, d.Items, rep)
	case p.kind == model.Variant && len(d.Items) == 2:
		w.Append(p.node.leaf, d.Items[0].Value, p.def, rep)
		w.Append(p.node.leaf+1, d.Items[1].Value, p.def, rep)
	case p.kind == model.Variant || d.Items == nil || len(d.Items)%len(p.children) != 0:
		return fmt.Errorf("column %s has a value that is no %s", f.Name, p.kind)
	case len(d.Items) == 0:
		w.appendNulls(p.node, p.def, rep)
	default:
		for i := range d.Items {
			if i == len(p.children) {
				rep = p.items.rep
			}
			child := i % len(p.children)
			if err := w.shred(&f.Type.Fields[child], p.children[child], &d.Items[i], rep); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Writer) appendNulls(n *node, def, rep int16) {
	if n.physical != group {
		w.batches[n.leaf].add(model.Value{}, def, rep)
	}
	for _, child := range n.children {
		w.appendNulls(child, def, rep)
	}
}

// Leaves returns the file's leaves, for Append. The caller must not change them.
func (w *Writer) Leaves() []Leaf { return w.layout.leaves }

// Append adds an entry to the leaf at an index of Leaves; v counts only if def is the leaf's MaxDef.
// It is the other way to write a row: give every leaf its entries, then call EndRow.
func (w *Writer) Append(leaf int, v model.Value, def, rep int16) {
	w.batches[leaf].add(v, def, rep)
	w.bytes += len(v.Bytes())
}

// EndRow ends a row that was written with Append.
func (w *Writer) EndRow() error {
	w.rows++
	if w.pending++; w.err == nil && (w.pending >= batchSize || w.bytes >= maxBatchBytes) {
		w.err = recovering(w.flush)
	}
	return w.err
}

// Rows returns the number of rows so far.
func (w *Writer) Rows() int64 { return w.rows }

func (w *Writer) flush() (err error) {
	if w.pending == 0 {
		return nil
	}
	if w.group == nil {
		if w.group, err = w.file.AppendBufferedRowGroupChecked(); err != nil {
			return err
		}
	}
	var size int64
	for i := range w.batches {
		chunk, err := w.group.Column(i)
		if err == nil {
			err = w.batches[i].flush(chunk)
		}
		if err != nil {
			return err
		}
		size += chunk.TotalBytesWritten() + chunk.TotalCompressedBytes()
	}
	if w.pending, w.bytes = 0, 0; size >= w.limit {
		err, w.group = w.group.Close(), nil
	}
	return err
}

// Close writes the rest of the rows, and the footer.
func (w *Writer) Close() error {
	if w.err == nil {
		w.err = recovering(w.flush)
	}
	if w.err == nil {
		w.err = recovering(w.file.Close)
	}
	return w.err
}

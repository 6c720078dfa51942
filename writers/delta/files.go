package delta

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/xlate-io/xlate/internal/deltalog"
	"github.com/xlate-io/xlate/internal/target"
	"github.com/xlate-io/xlate/model"
)

// flushBytes is how many bytes of actions are gathered for one write.
const flushBytes = 256 << 10

// A fileWriter turns a batch into the file actions of a commit.
type fileWriter struct {
	ctx        context.Context
	root       string
	batch      target.Batch
	layout     *layout
	time       int64
	dataChange bool
	vectors    *vectorWriter
	checkpoint *pendingCheckpoint // nil unless the batch is the whole table and is to get one

	leaves  map[int32]int // each field's index in a file's statistics
	classes map[int]*classEncoding
	// replaced holds the files that were removed and come back.
	replaced     map[deltalog.Key]bool
	lines, stats []byte
}

// A classEncoding is what the adds of one class have in common.
type classEncoding struct {
	tags  deltalog.Pairs
	stats []deltalog.StatsColumn
	// positions says where each partition column is in a file's partition, or -1 if it is null.
	positions []int
	// The last file's partition, which the next is likely to share.
	partition []model.Value
	values    deltalog.Pairs
}

func newFileWriter(ctx context.Context, w *writer, l *layout, d *draft, batch target.Batch) *fileWriter {
	f := &fileWriter{
		ctx: ctx, root: w.root, batch: batch, layout: l, time: d.info.Timestamp, vectors: newVectorWriter(ctx, w),
		dataChange: batch.Table.Operation != model.Compact,
		leaves:     map[int32]int{}, classes: map[int]*classEncoding{}, replaced: map[deltalog.Key]bool{},
	}
	for i, leaf := range batch.Table.Schema.Leaves() {
		f.leaves[leaf.ID] = i
	}
	return f
}

// write returns once the vectors that the actions name are stored too.
func (f *fileWriter) write(out io.Writer) (err error) {
	defer func() { err = f.vectors.close(err) }()
	flush := func(err error, least int) error {
		if err != nil || len(f.lines) < least {
			return err
		}
		_, err = out.Write(f.lines)
		if f.lines = f.lines[:0]; err != nil {
			return err
		}
		return f.ctx.Err()
	}
	for removed, err := range f.batch.Removed {
		if err == nil {
			err = f.remove(removed)
		}
		if err = flush(err, flushBytes); err != nil {
			return err
		}
	}
	for added, err := range f.batch.Added {
		if err == nil {
			err = f.add(added)
		}
		if err = flush(err, flushBytes); err != nil {
			return err
		}
	}
	return flush(nil, 0)
}

// remove writes a remove, unless the file comes back under the same key. The protocol forbids
// removing and adding one key in one commit, and there the add alone replaces the entry.
func (f *fileWriter) remove(r target.Removed) error {
	var l locator
	if len(r.Locator) > 0 {
		if err := json.Unmarshal(r.Locator, &l); err != nil {
			return fmt.Errorf("the entry of %s: %w", r.Path, err)
		}
	}
	if r.Return != target.Once {
		if l == (locator{}) && !r.HasDeletes {
			return nil
		}
		f.replaced[deltalog.KeyOf(r.Path, nil)] = true
	}
	if l.Path == "" {
		l.Path = deltalog.EncodePath(f.root, r.Path)
	}
	action := deltalog.Remove{Path: l.Path, DeletionTimestamp: f.time, DataChange: f.dataChange, DeletionVector: l.Vector}
	f.lines = action.AppendLine(f.lines)
	return nil
}

func (f *fileWriter) add(a target.Added) error {
	class, err := f.class(a.Class)
	if err != nil {
		return err
	}
	f.stats = deltalog.AppendStats(f.stats[:0], class.stats, a.File)
	action := deltalog.Add{
		Path: deltalog.EncodePath(f.root, a.Path), PartitionValues: class.partitionValues(f.layout.partitions, a.Partition),
		Size: a.Size, ModificationTime: f.time, DataChange: f.dataChange, Stats: string(f.stats), Tags: class.tags,
	}
	if a.Return != target.Once {
		action.DataChange = f.dataChange && f.replaced[deltalog.KeyOf(a.Path, nil)]
	}
	if a.Deletes != nil {
		if action.DeletionVector, err = f.vectors.add(a.File); err != nil {
			return err
		}
	}
	f.lines = action.AppendLine(f.lines)
	if f.checkpoint != nil {
		f.checkpoint.add(action)
	}
	return nil
}

func (f *fileWriter) class(id int) (*classEncoding, error) {
	if e := f.classes[id]; e != nil {
		return e, nil
	}
	at := slices.IndexFunc(f.layout.classes, func(c *target.Class) bool { return c.ID == id })
	if at < 0 {
		return nil, fmt.Errorf("the plan has no class %d", id)
	}
	e := &classEncoding{tags: deltalog.Pairs{{Key: classTag, Value: strconv.Itoa(id)}}, stats: f.statsColumns(f.layout.columns, at)}
	for _, c := range f.layout.partitions {
		e.positions = append(e.positions, slices.Index(f.layout.classes[at].Shape.Partitioning, identityOf(c)))
	}
	f.classes[id] = e
	return e, nil
}

// statsColumns leaves out the columns that a class lacks. An entry then has a key only for a name
// that its file holds, so the name of a dropped column is never reused over its statistics.
func (f *fileWriter) statsColumns(columns []*column, class int) (stats []deltalog.StatsColumn) {
	for _, c := range columns {
		switch {
		case c.partition || c.stored[class].Column == nil || c.Type.Kind == model.Variant:
		case c.Type.Kind == model.Struct:
			stats = append(stats, deltalog.StatsStruct(c.physical, f.statsColumns(c.children, class)))
		case !c.Type.Kind.Nested():
			stats = append(stats, deltalog.StatsLeaf(c.physical, c.Type, f.leaves[c.ID]))
		}
	}
	return stats
}

func (e *classEncoding) partitionValues(columns []*column, partition []model.Value) deltalog.Pairs {
	if e.values != nil && slices.Equal(partition, e.partition) {
		return e.values
	}
	e.partition, e.values = partition, make(deltalog.Pairs, len(columns))
	for i, c := range columns {
		e.values[i].Key = c.physical
		if at := e.positions[i]; at >= 0 {
			e.values[i].Value = deltalog.FormatPartitionValue(partition[at], c.Type)
		}
	}
	return e.values
}

package parquet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"
	arrow "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/xlate-io/xlate/model"
)

const (
	batchSize = 1024 // levels decoded or encoded at a time
	// A leaf is fetched in ranges of a size between these, so that the leaves that are read
	// together stay near bufferBudget. Each also holds a page and a dictionary.
	minBufferSize = 64 << 10
	maxBufferSize = 1 << 20
	bufferBudget  = 16 << 20
)

var decoderBuffers = sync.Pool{New: func() any { return memory.NewResizableBuffer(memory.DefaultAllocator) }}

// A LeafReader streams one leaf through all row groups. It needs no closing.
type LeafReader struct {
	// Def, Rep and Value describe the entry that Next moved to. Value is in the leaf's type, and is
	// null if Def is below the leaf's MaxDef. A Rep of 0 starts a row.
	Def, Rep int16
	Value    model.Value

	source  source
	node    *node
	buffer  int64
	decoder decoder
	convert conversion
	ended   bool
	err     error

	group, endGroup int // the row groups that are yet to be opened
	chunk           file.ColumnChunkReader
	left            int64 // the entries of the chunk that are not decoded yet

	defs, reps []int16 // a batch
	at         int
	values     []model.Value // the batch's next values
}

// source reads a file for arrow-go, and remembers a failure of storage, which is no fault of the file.
type source struct {
	ctx    context.Context
	footer *Footer
	err    error
}

func (s *source) ReadAt(p []byte, offset int64) (int, error) {
	if err := s.footer.readAt(s.ctx, p, offset); err != nil {
		s.err = err
		return 0, err
	}
	return len(p), nil
}

func (f *Footer) openLeaf(ctx context.Context, n *node, column *model.Column, buffer int64) *LeafReader {
	size := int64(batchSize)
	if n.rep == 0 {
		size = min(size, f.Rows)
	}
	return &LeafReader{
		source: source{ctx: ctx, footer: f}, node: n, buffer: buffer, decoder: newDecoder(n, column, int(size)),
		endGroup: len(f.groups), defs: make([]int16, 0, size), reps: make([]int16, size),
	}
}

// Next moves to the next entry. It returns false at the end, or after an error.
func (r *LeafReader) Next() bool {
	if r.at == len(r.defs) && !r.fill() {
		r.Def, r.Rep, r.Value, r.ended = 0, 0, model.Value{}, true
		return false
	}
	r.Def, r.Rep = r.defs[r.at], r.reps[r.at]
	r.at++
	if r.Def < r.node.def {
		r.Value = model.Value{}
		return true
	}
	if len(r.values) == 0 && !r.nextValues() {
		r.defs, r.at = r.defs[:0], 0
		return r.Next()
	}
	r.Value, r.values = r.values[0], r.values[1:]
	return true
}

// Err returns the error that stopped Next, if any.
func (r *LeafReader) Err() error { return r.err }

func (r *LeafReader) nextValues() bool {
	values, err := r.decoder.values()
	if err != nil {
		r.fail(err)
		return false
	}
	if r.convert != nil {
		for i, v := range values {
			var ok bool
			if values[i], ok = r.convert(v); !ok {
				r.err = model.Refuse("have the table's engine write the file again", "column %s of %s holds a value that cannot be converted exactly to its present type or calendar",
					r.node.name, r.source.footer.uri)
				return false
			}
		}
	}
	r.values = values
	return true
}

func (r *LeafReader) fail(err error) {
	switch f := r.source.footer; {
	case r.source.err != nil:
		r.err = r.source.err
	case errors.Is(err, errCodec):
		r.err = model.Refuse("write the table with another codec, such as zstd", "column %s of %s has the %v", r.node.name, f.uri, err)
	default:
		r.err = f.damaged(fmt.Errorf("column %s: %w", r.node.name, err))
	}
}

// fill decodes the next batch of levels.
func (r *LeafReader) fill() (ok bool) {
	if r.err != nil {
		return false
	}
	if r.err = r.source.ctx.Err(); r.err != nil {
		return false
	}
	if err := recovering(func() (err error) { ok, err = r.readBatch(); return err }); err != nil {
		r.fail(err)
		return false
	}
	return ok
}

func (r *LeafReader) readBatch() (bool, error) {
	for r.left == 0 {
		if r.chunk != nil {
			chunk := r.chunk
			r.chunk = nil
			if err := chunk.Close(); err != nil {
				return false, err
			}
		}
		if r.group == r.endGroup {
			return false, nil
		}
		if err := r.openChunk(); err != nil {
			return false, err
		}
	}
	defs := r.defs[:min(int64(cap(r.defs)), r.left)]
	n, err := r.decoder.read(r.chunk, defs, r.reps)
	if err = cmp.Or(err, r.chunk.Err()); err != nil {
		return false, err
	}
	if n == 0 {
		return false, io.ErrUnexpectedEOF
	}
	if first := r.left == r.source.footer.chunk(r.group-1, r.node.leaf).values; first && r.reps[0] != 0 {
		return false, errors.New("a row group starts in the middle of a row")
	}
	r.defs, r.at, r.values, r.left = defs[:n], 0, nil, r.left-n
	return true, nil
}

func (r *LeafReader) openChunk() error {
	f := r.source.footer
	c, rows := f.chunk(r.group, r.node.leaf), f.groups[r.group].rows
	r.group++
	switch {
	case rows == 0:
		return nil
	case c.offset < 0 || c.size <= 0 || c.size > f.Offset()-c.offset:
		return errors.New("its pages lie outside the file")
	case c.values < rows || r.node.rep == 0 && c.values != rows:
		return fmt.Errorf("it has %d values in %d rows", c.values, rows)
	}
	codec, err := codecOf(c.codec)
	if err != nil {
		return err
	}
	properties := arrow.NewReaderProperties(nil)
	properties.BufferedStreamEnabled, properties.BufferSize = c.size > r.buffer, r.buffer
	stream, err := properties.GetStream(&r.source, c.offset, c.size)
	if err != nil {
		return err
	}
	pages, err := file.NewPageReader(stream, c.values, codec, nil, nil) //nolint:staticcheck // the only way in that skips arrow-go's own footer decoder
	if err != nil {
		return err
	}
	// Annotations are applied here, so arrow-go need not know or approve of them.
	primitive, err := schema.NewPrimitiveNode(r.node.name, optional, r.node.physical, -1, int32(r.node.length))
	if err != nil {
		return err
	}
	r.chunk = file.NewColumnReader(schema.NewColumn(primitive, r.node.def, r.node.rep), pages, memory.DefaultAllocator, &decoderBuffers) //nolint:staticcheck // as above
	r.left = c.values
	return nil
}

// recovering turns a panic, which is how arrow-go reports much bad input, into an error.
func recovering(do func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case error:
			err = cause
		default:
			err = fmt.Errorf("%v", cause)
		}
	}()
	return do()
}

package avro

import (
	"bytes"
	"crypto/rand"
	"io"
	"maps"
	"slices"
)

// blockBytes is how much a Writer gathers before it compresses.
const blockBytes = 128 << 10

// A Writer writes a container file, compressed with deflate. After an error it writes nothing
// more, and every call returns that error.
type Writer struct {
	out     io.Writer
	marker  [16]byte
	block   []byte
	count   int64
	packed  bytes.Buffer
	written int64
	err     error
}

// NewWriter starts a container file. The header holds the schema's JSON exactly as given, and meta.
func NewWriter(out io.Writer, schema string, meta map[string]string) *Writer {
	w := &Writer{out: out}
	_, _ = rand.Read(w.marker[:]) // it never fails
	all := map[string]string{}
	maps.Copy(all, meta)
	all[schemaKey], all[codecKey] = schema, "deflate"
	header := AppendLong([]byte(Magic), int64(len(all)))
	for _, key := range slices.Sorted(maps.Keys(all)) {
		header = AppendString(AppendString(header, key), all[key])
	}
	w.write(append(AppendLong(header, 0), w.marker[:]...))
	return w
}

// Append adds one encoded record, which it copies.
func (w *Writer) Append(record []byte) error {
	w.block = append(w.block, record...)
	w.count++
	if len(w.block) >= blockBytes {
		w.flush()
	}
	return w.err
}

// Size returns the bytes written so far, which after Close is the size of the file.
func (w *Writer) Size() int64 { return w.written }

// Close writes the last block. It does not close the destination.
func (w *Writer) Close() error {
	w.flush()
	return w.err
}

func (w *Writer) flush() {
	if w.count > 0 && w.err == nil {
		w.packed.Reset()
		w.err = deflate(&w.packed, w.block)
		w.write(AppendLong(AppendLong(w.block[:0], w.count), int64(w.packed.Len())))
		w.write(append(w.packed.Bytes(), w.marker[:]...))
	}
	w.block, w.count = w.block[:0], 0
}

func (w *Writer) write(p []byte) {
	if w.err == nil {
		var n int
		n, w.err = w.out.Write(p)
		w.written += int64(n)
	}
}

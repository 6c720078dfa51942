package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	arrow "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/xlate-io/xlate/model"
)

// A batch gathers entries of one leaf on their way to arrow-go.
type batch struct {
	node       *node
	defs, reps []int16
	values     []model.Value // those that are not null
	bytes      int           // in the values' text
	encode     encoder
}

// An encoder writes values, which are in the leaf's type, in its physical type.
type encoder func(chunk file.ColumnChunkWriter, values []model.Value, defs, reps []int16) error

func (b *batch) add(v model.Value, def, rep int16) {
	b.defs = append(b.defs, def)
	if b.node.rep > 0 {
		b.reps = append(b.reps, rep)
	}
	if def == b.node.def {
		b.values = append(b.values, v)
		b.bytes += len(v.Bytes())
	}
}

func (b *batch) flush(chunk file.ColumnChunkWriter) error {
	if b.encode == nil {
		b.encode = newEncoder(b.node)
	}
	var err error
	if slices.ContainsFunc(b.values, model.Value.IsNull) {
		err = errors.New("it is required, and a value is null")
	} else if len(b.defs) > 0 {
		err = b.encode(chunk, b.values, b.defs, b.reps)
	}
	if err != nil {
		return fmt.Errorf("column %s: %w", b.node.name, err)
	}
	b.defs, b.reps, b.values, b.bytes = b.defs[:0], b.reps[:0], b.values[:0], 0
	return nil
}

// A batchWriter is any of arrow-go's typed column writers.
type batchWriter[T any] interface {
	WriteBatch(values []T, defs, reps []int16) (int64, error)
}

func encodeEach[T any](n *node, physical func(model.Value) (T, bool)) encoder {
	var raw []T
	return func(chunk file.ColumnChunkWriter, values []model.Value, defs, reps []int16) error {
		raw = slices.Grow(raw[:0], len(values)+1)[:len(values)] // arrow-go takes nil for no batch
		for i, v := range values {
			var ok bool
			if raw[i], ok = physical(v); !ok {
				return fmt.Errorf("a value does not fit the type %s", n.typ)
			}
		}
		_, err := chunk.(batchWriter[T]).WriteBatch(raw, defs, reps)
		return err
	}
}

func newEncoder(n *node) encoder {
	switch n.physical {
	case physBoolean:
		return encodeEach(n, func(v model.Value) (bool, bool) { return v.Int() != 0, v.IsInt() })
	case physInt32:
		return encodeEach(n, func(v model.Value) (int32, bool) {
			i, ok := physicalInt(v, n.encoding)
			return int32(i), ok && (i == int64(int32(i)) || n.encoding&model.Unsigned != 0)
		})
	case physInt64:
		return encodeEach(n, func(v model.Value) (int64, bool) { return physicalInt(v, n.encoding) })
	case physInt96:
		return encodeEach(n, toInt96)
	case physFloat:
		return encodeEach(n, func(v model.Value) (float32, bool) { return float32(v.Float()), !v.IsInt() })
	case physDouble:
		return encodeEach(n, func(v model.Value) (float64, bool) { return v.Float(), !v.IsInt() })
	}
	if n.physical == physFixed {
		return encodeEach(n, func(v model.Value) (arrow.FixedLenByteArray, bool) {
			b := bytesOf(n, v)
			return b, len(b) == n.length
		})
	}
	return encodeEach(n, func(v model.Value) (arrow.ByteArray, bool) {
		return bytesOf(n, v), !v.IsInt() || n.typ.Kind == model.Decimal
	})
}

// physicalInt is the inverse of storedInt.
func physicalInt(v model.Value, encoding model.Encoding) (int64, bool) {
	switch {
	case encoding&model.Millis != 0:
		return v.Int() / 1000, v.IsInt() && v.Int()%1000 == 0
	case encoding&model.Unsigned != 0 && !v.IsInt():
		return int64(v.BigInt().Uint64()), v.BigInt().IsUint64()
	}
	return v.Int(), v.IsInt()
}

func toInt96(v model.Value) (b arrow.Int96, ok bool) {
	days := floorDiv(v.Int(), microsPerDay)
	binary.LittleEndian.PutUint64(b[:], uint64(v.Int()-days*microsPerDay)*1000)
	binary.LittleEndian.PutUint32(b[8:], uint32(days+epochDay))
	return b, v.IsInt()
}

// bytesOf returns a value's own memory where it can. arrow-go may keep a bound, but changes nothing.
func bytesOf(n *node, v model.Value) []byte {
	if text := v.Bytes(); n.typ.Kind != model.Decimal {
		if text == "" {
			return []byte{} // to arrow-go's statistics, nil is no value
		}
		return unsafe.Slice(unsafe.StringData(text), len(text))
	}
	var scratch [16]byte
	digits := v.AppendUnscaled(scratch[:0])
	padded := make([]byte, 0, max(n.length, len(digits)))
	for range n.length - len(digits) {
		padded = append(padded, byte(int8(digits[0])>>7)) // the sign
	}
	return append(padded, digits...)
}

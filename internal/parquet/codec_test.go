package parquet

import (
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"
)

func TestPagesThatJavaWrites(t *testing.T) {
	size := func(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }
	abc, de := []byte("\x30abc"), []byte("\x20de") // LZ4 blocks of literals
	for name, c := range map[string]struct {
		codec compress.Compression
		page  []byte
		want  string
	}{
		"no bytes":     {compress.Codecs.Snappy, nil, ""},
		"LZ4 frames":   {compress.Codecs.Lz4, slices.Concat(size(5), size(4), abc, size(3), de, size(3), size(4), abc), "abcdeabc"},
		"a bare block": {compress.Codecs.Lz4, abc, "abc"},
	} {
		number, err := codecOf(int32(c.codec))
		if err != nil {
			t.Fatal(err)
		}
		codec, err := compress.GetCodec(number)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := compress.Decode(codec, make([]byte, len(c.want)), c.page); string(got) != c.want || err != nil {
			t.Errorf("%s: got %q (%v)", name, got, err)
		}
	}
	if _, err := codecOf(int32(compress.Codecs.Lzo)); !errors.Is(err, errCodec) {
		t.Errorf("LZO gave %v", err)
	}
}

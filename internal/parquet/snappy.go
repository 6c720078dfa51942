package parquet

import (
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/s2"
)

// fastSnappy is arrow-go's codec with a quicker search for matches. The output is ordinary Snappy.
// With the thorough search, compressing is most of the cost of a Delta checkpoint.
type fastSnappy struct{ fullCodec }

type fullCodec interface {
	compress.Codec
	compress.StreamingCodec
	DecodeWithError(dst, src []byte) ([]byte, error)
}

func (fastSnappy) Encode(dst, src []byte) []byte { return s2.EncodeSnappy(dst, src) }

func (c fastSnappy) EncodeLevel(dst, src []byte, _ int) []byte { return c.Encode(dst, src) }

// arrow-go's writer takes a codec only from its registry.
func init() {
	codec, _ := compress.GetCodec(compress.Codecs.Snappy)
	if full, ok := codec.(fullCodec); ok {
		compress.RegisterCodec(compress.Codecs.Snappy, fastSnappy{full})
	}
}

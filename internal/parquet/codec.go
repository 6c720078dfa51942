package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/parquet/compress"
)

// ownCodecs is added to a codec's number to get the one under which our variant of it is
// registered, so that other users of arrow-go in the process see no change.
const ownCodecs compress.Compression = 0x786c00

var errCodec = errors.New("unknown compression")

func init() {
	for number := range compress.Codecs.Lz4Raw + 1 {
		base := number
		if number == compress.Codecs.Lz4 {
			base = compress.Codecs.Lz4Raw
		}
		if codec, err := compress.GetCodec(base); err == nil {
			compress.RegisterCodec(ownCodecs+number, pageCodec{codec, base != number})
		}
	}
}

func codecOf(number int32) (compress.Compression, error) {
	codec := ownCodecs + compress.Compression(number)
	if _, err := compress.GetCodec(codec); err != nil || number < 0 {
		return 0, fmt.Errorf("%w %s", errCodec, compress.Compression(number))
	}
	return codec, nil
}

// A pageCodec reads two things that Java writes and arrow-go does not read: a page of nulls whose
// values take no bytes at all, and LZ4 in Hadoop's frames.
type pageCodec struct {
	compress.Codec
	hadoop bool
}

// DecodeWithError implements compress.ErrorCodec. dst has the length of the result.
func (c pageCodec) DecodeWithError(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	if c.hadoop && c.decodeFrames(dst, src) {
		return dst, nil
	}
	return compress.Decode(c.Codec, dst, src) // early writers in C++ gave bare blocks Hadoop's number
}

// decodeFrames reads frames: each is its plain size, then blocks that each follow their own size.
func (c pageCodec) decodeFrames(dst, src []byte) bool {
	var owed int64 // to the present frame
	for len(src) >= 4 {
		size := int64(binary.BigEndian.Uint32(src))
		if src = src[4:]; owed == 0 {
			owed = size
			continue
		}
		if size > int64(len(src)) || owed > int64(len(dst)) {
			return false
		}
		block, err := compress.Decode(c.Codec, dst[:owed], src[:size])
		if err != nil {
			return false
		}
		dst, src, owed = dst[len(block):], src[size:], owed-int64(len(block))
	}
	return len(dst) == 0 && len(src) == 0
}

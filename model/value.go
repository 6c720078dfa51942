package model

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"strings"
)

// A Value is a bound or a partition value. The zero Value is null, or an unknown bound.
// Values are comparable, and mean something only beside their field's type:
//
//	Boolean                        Int, 0 or 1
//	integers, Date, times          Int: days, or the type's own unit, since 1970 or midnight
//	Float32, Float64               Float
//	Decimal                        the unscaled number: Int, or Unscaled for any size
//	String, UUID, Fixed, Binary    Bytes
type Value struct {
	text  string
	bits  int64
	class class
}

type class uint8

const (
	null class = iota
	integer
	floating
	text
	wide // an integer beyond 64 bits, in text as minimal big-endian two's complement
)

// Int returns an integer value.
func Int(n int64) Value { return Value{bits: n, class: integer} }

// Bool returns a Boolean value.
func Bool(b bool) Value {
	if b {
		return Int(1)
	}
	return Int(0)
}

// Float returns a floating-point value. A Float32 is held as the float64 that equals it.
func Float(f float64) Value { return Value{bits: int64(math.Float64bits(f)), class: floating} }

// Bytes returns a string or binary value.
func Bytes(s string) Value { return Value{text: s, class: text} }

// Unscaled returns the integer that b holds in big-endian two's complement.
func Unscaled(b []byte) Value {
	if b = trimSign(b); len(b) > 8 {
		return Value{text: string(b), class: wide}
	}
	var n int64
	if len(b) > 0 && b[0] >= 0x80 {
		n = -1
	}
	for _, c := range b {
		n = n<<8 | int64(c)
	}
	return Int(n)
}

// BigInt returns an integer value of any size.
func BigInt(n *big.Int) Value {
	size := n.BitLen()/8 + 1
	if n.Sign() < 0 {
		n = new(big.Int).Add(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
	}
	return Unscaled(n.FillBytes(make([]byte, size)))
}

func trimSign(b []byte) []byte {
	for len(b) > 1 && (b[0] == 0 && b[1] < 0x80 || b[0] == 0xff && b[1] >= 0x80) {
		b = b[1:]
	}
	return b
}

// IsNull reports whether v is the zero Value.
func (v Value) IsNull() bool { return v.class == null }

// IsInt reports whether v is an integer that fits in 64 bits.
func (v Value) IsInt() bool { return v.class == integer }

// Int returns the value given to [Int].
func (v Value) Int() int64 { return v.bits }

// Float returns the value given to [Float].
func (v Value) Float() float64 { return math.Float64frombits(uint64(v.bits)) }

// Bytes returns the value given to [Bytes].
func (v Value) Bytes() string { return v.text }

// AppendUnscaled appends an integer of any size, in minimal big-endian two's complement.
func (v Value) AppendUnscaled(dst []byte) []byte {
	if v.class == wide {
		return append(dst, v.text...)
	}
	var b [8]byte
	binary.BigEndian.PutUint64(b[:], uint64(v.bits))
	return append(dst, trimSign(b[:])...)
}

// BigInt returns an integer of any size.
func (v Value) BigInt() *big.Int {
	if v.class != wide {
		return big.NewInt(v.bits)
	}
	n := new(big.Int).SetBytes([]byte(v.text))
	if v.text[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(v.text))))
	}
	return n
}

// Compare orders two values of one type. Null is lowest, NaN is highest, and -0 is below 0.
func (v Value) Compare(w Value) int {
	switch {
	case v.class == null || w.class == null:
		return cmp.Compare(v.class, w.class)
	case v.class == wide || w.class == wide:
		return v.BigInt().Cmp(w.BigInt())
	case v.class == text:
		return strings.Compare(v.text, w.text)
	case v.class == floating:
		return cmp.Compare(v.floatRank(), w.floatRank())
	}
	return cmp.Compare(v.bits, w.bits)
}

func (v Value) floatRank() int64 {
	switch {
	case math.IsNaN(v.Float()):
		return math.MaxInt64
	case v.bits < 0:
		return v.bits ^ math.MaxInt64
	}
	return v.bits
}

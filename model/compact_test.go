package model

import (
	"math"
	"strings"
	"testing"
)

func TestCompactFormReadsBackAndNoticesACut(t *testing.T) {
	values := []Value{{}, Float(0), Float(math.Copysign(0, -1)), Float(math.NaN()), Float(math.SmallestNonzeroFloat64), Float(-1.5)}
	for n := range 64 {
		values = append(values, Int(1<<n), Int(1<<n-1), Int(-1<<n), Int(-1<<n-1), Bytes(strings.Repeat("\xff", n)), Unscaled([]byte(strings.Repeat("\x81", n))))
	}
	for _, v := range values {
		form := string(v.Append([]byte("before"))[len("before"):])
		for _, after := range []string{"", "\xff", "\xff and much more"} {
			if got, rest, err := CutValue(form + after); got != v || rest != after || err != nil {
				t.Errorf("%v became %v and %q: %v", v, got, rest, err)
			}
		}
		for size := range len(form) {
			if got, _, err := CutValue(form[:size]); err == nil {
				t.Errorf("%d bytes of %v read as %v", size, v, got)
			}
		}
	}
}

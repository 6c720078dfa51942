package model

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestIntegersOfAnySize(t *testing.T) {
	number := rapid.Custom(func(t *rapid.T) *big.Int {
		n := new(big.Int).SetBytes(rapid.SliceOfN(rapid.Byte(), 0, 17).Draw(t, "magnitude"))
		if rapid.Bool().Draw(t, "negative") {
			n.Neg(n)
		}
		return n
	})
	rapid.Check(t, func(t *rapid.T) {
		a, b := number.Draw(t, "a"), number.Draw(t, "b")
		v := BigInt(a)
		cut, rest, err := CutValue(string(v.Append(nil)) + "rest")
		if v.BigInt().Cmp(a) != 0 || Unscaled(v.AppendUnscaled(nil)) != v || v.IsInt() != a.IsInt64() || cut != v || rest != "rest" || err != nil {
			t.Fatalf("%v became %v, then %v (%v)", a, v.BigInt(), cut.BigInt(), err)
		}
		if got, want := v.Compare(BigInt(b)), a.Cmp(b); got != want {
			t.Fatalf("Compare = %d, want %d", got, want)
		}
	})
}

func TestFloatOrder(t *testing.T) {
	ordered := []Value{{}, Float(math.Inf(-1)), Float(-2), Float(-1), Float(math.Copysign(0, -1)), Float(0), Float(math.Inf(1)), Float(math.NaN())}
	for i := 1; i < len(ordered); i++ {
		if ordered[i-1].Compare(ordered[i]) >= 0 || ordered[i].Compare(ordered[i-1]) <= 0 {
			t.Errorf("%v is not below %v", ordered[i-1].Float(), ordered[i].Float())
		}
	}
}

func TestDisplay(t *testing.T) {
	for want, got := range map[string]string{
		"-0.05":                      Int(-5).Display(Type{Kind: Decimal, Precision: 5, Scale: 2}),
		"1969-12-31":                 Int(-1).Display(Type{Kind: Date}),
		"1969-12-31 23:59:59.999999": Int(-1).Display(Type{Kind: TimestampTZ}),
		"0.1":                        Float(float64(float32(0.1))).Display(Type{Kind: Float32}),
		"null":                       Value{}.Display(Type{Kind: String}),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

var nested = Schema{Fields: []Field{
	{ID: 1, Name: "id", Type: Type{Kind: Int64}},
	{ID: 2, Name: "who", StoredName: "col-2", Type: Type{Kind: Struct, Fields: []Field{{ID: 4, Name: "name", Type: Type{Kind: String}}}}},
	{ID: 3, Name: "xs", Type: Type{Kind: List, Fields: []Field{{ID: 5, Name: "element", Type: Type{Kind: Int32}}}}},
}}

func TestLeavesSkipLists(t *testing.T) {
	var got []string
	for _, leaf := range nested.Leaves() {
		got = append(got, leaf.Dotted())
	}
	if want := []string{"id", "who.name"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBind(t *testing.T) {
	file := []Column{
		{Name: "ID"}, {Name: "who"},
		{Name: "col-2", Type: Type{Kind: Struct}, Children: []Column{{Name: "dropped"}, {Name: "name"}}},
		{Name: "xs", Type: Type{Kind: List}, Children: []Column{{Name: "array"}}},
	}
	var got []int32
	for c := range (&Shape{Columns: nested.Bind(file, MatchName)}).All() {
		got = append(got, c.Field)
	}
	if diff := cmp.Diff([]int32{1, 0, 2, 0, 4, 3, 5}, got); diff != "" {
		t.Error(diff)
	}
}

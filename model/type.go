package model

import (
	"fmt"
	"slices"
	"strings"
)

// A Kind is the outermost part of a [Type].
type Kind uint8

// The kinds. Times and timestamps count microseconds unless their name says otherwise.
const (
	Invalid Kind = iota // as a stored type: one that the model cannot name
	Boolean
	Int8
	Int16
	Int32
	Int64
	Float32
	Float64
	Decimal
	Date
	Time
	Timestamp   // a reading of a clock, without a zone
	TimestampTZ // an instant
	TimestampNanos
	TimestampTZNanos
	String
	UUID
	Fixed
	Binary
	Variant
	Void // always null, and never stored
	Struct
	List
	Map
)

var kindNames = []string{
	"invalid", "boolean", "int8", "int16", "int32", "int64", "float32", "float64", "decimal", "date", "time",
	"timestamp", "timestamptz", "timestamp_ns", "timestamptz_ns", "string", "uuid", "fixed", "binary", "variant",
	"void", "struct", "list", "map",
}

func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return kindNames[Invalid]
	}
	return kindNames[k]
}

// MarshalText gives the kind's name, so that stored state does not depend on the constants' order.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (k *Kind) UnmarshalText(text []byte) error {
	i := slices.Index(kindNames, string(text))
	if i < 0 {
		return fmt.Errorf("unknown type %q", text)
	}
	*k = Kind(i)
	return nil
}

// Nested reports whether types of this kind have fields.
func (k Kind) Nested() bool { return k == Struct || k == List || k == Map }

// Integer reports whether k is one of the four integer kinds.
func (k Kind) Integer() bool { return k >= Int8 && k <= Int64 }

// Floating reports whether k is Float32 or Float64.
func (k Kind) Floating() bool { return k == Float32 || k == Float64 }

// A Type is a column's type.
type Type struct {
	Kind      Kind `json:"kind"`
	Precision int  `json:"precision,omitempty"` // of a Decimal
	Scale     int  `json:"scale,omitempty"`     // of a Decimal
	Length    int  `json:"length,omitempty"`    // of a Fixed
	// Fields holds a Struct's members, a List's "element", or a Map's "key" and "value".
	Fields []Field `json:"fields,omitempty"`
}

// Same reports whether t and u are one type, leaving their fields aside.
func (t Type) Same(u Type) bool {
	return t.Kind == u.Kind && t.Precision == u.Precision && t.Scale == u.Scale && t.Length == u.Length
}

// Promotes reports whether t is a different type from u that holds every value of u, by a
// widening that some format allows. Each writer decides which of these its own format reads.
func (t Type) Promotes(u Type) bool {
	switch {
	case t.Same(u):
		return false
	case u.Kind == Void:
		return true
	case u.Kind.Integer():
		return t.Kind.Integer() && t.Kind > u.Kind || t.Kind.Floating() || t.Kind == Decimal
	case u.Kind == Decimal:
		return t.Kind == Decimal && t.Scale >= u.Scale && t.Precision-t.Scale >= u.Precision-u.Scale
	}
	return u.Kind == Float32 && t.Kind == Float64 || u.Kind == Date && (t.Kind == Timestamp || t.Kind == TimestampNanos)
}

func (t Type) String() string {
	switch {
	case t.Kind == Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case t.Kind == Fixed:
		return fmt.Sprintf("fixed(%d)", t.Length)
	case !t.Kind.Nested() || t.Fields == nil:
		return t.Kind.String()
	}
	parts := make([]string, len(t.Fields))
	for i, f := range t.Fields {
		parts[i] = f.Type.String()
		if t.Kind == Struct {
			parts[i] = f.Name + ": " + parts[i]
		}
	}
	return t.Kind.String() + "<" + strings.Join(parts, ", ") + ">"
}

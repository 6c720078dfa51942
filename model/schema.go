package model

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// A Field is a column, a struct's member, a list's element, or a map's key or value.
type Field struct {
	// ID is positive and unique in the schema. It follows the field through renames and
	// promotions, and is never given to another field.
	ID       int32  `json:"id"`
	Name     string `json:"name"`
	Type     Type   `json:"type"`
	Required bool   `json:"required,omitempty"`
	Doc      string `json:"doc,omitempty"`
	// StoredName is the name that the source looks for in files, where that is not Name.
	StoredName string `json:"stored_name,omitempty"`
	// Defaulted says that the source reads a value other than null from files that lack the field.
	Defaulted bool `json:"defaulted,omitempty"`
}

// NameInFiles returns StoredName if there is one, and otherwise Name.
func (f *Field) NameInFiles() string { return cmp.Or(f.StoredName, f.Name) }

// A Schema is a table's columns.
type Schema struct {
	Fields []Field `json:"fields"`
}

// A Node is a field and its place in a schema.
type Node struct {
	*Field
	Path     []string // the names from the top level down to this field
	Repeated bool     // inside a list or a map
}

// Dotted returns the path as users write it.
func (n Node) Dotted() string { return strings.Join(n.Path, ".") }

// All yields every field, each before its own fields.
func (s Schema) All() iter.Seq[Node] {
	return func(yield func(Node) bool) { walk(s.Fields, nil, false, yield) }
}

func walk(fields []Field, parent []string, repeated bool, yield func(Node) bool) bool {
	for i := range fields {
		f := &fields[i]
		path := append(slices.Clip(parent), f.Name)
		if !yield(Node{f, path, repeated}) || !walk(f.Type.Fields, path, repeated || f.Type.Kind != Struct, yield) {
			return false
		}
	}
	return true
}

// Leaves returns the fields that can have statistics: those with no fields of their own, outside
// lists and maps. [File.Stats] is in this order.
func (s Schema) Leaves() []Node {
	var leaves []Node
	for n := range s.All() {
		if !n.Repeated && !n.Type.Kind.Nested() {
			leaves = append(leaves, n)
		}
	}
	return leaves
}

// ByID indexes every field.
func (s Schema) ByID() map[int32]Node {
	index := map[int32]Node{}
	for n := range s.All() {
		index[n.ID] = n
	}
	return index
}

// Without returns a deep copy of s, less the fields that drop selects. A nil drop keeps them all.
func (s Schema) Without(drop func(*Field) bool) Schema {
	var kept []Field
	for _, f := range s.Fields {
		if drop == nil || !drop(&f) {
			f.Type.Fields = Schema{f.Type.Fields}.Without(drop).Fields
			kept = append(kept, f)
		}
	}
	return Schema{kept}
}

package parquet

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/xlate-io/xlate/internal/parquet/thrift"
	"github.com/xlate-io/xlate/model"
)

// calendarKeys are the footer keys that bear on what values mean, and the only ones that a copy
// keeps. Most others hold the schema in some library's terms, which would contradict the new one.
var calendarKeys = []string{
	sparkVersionKey, legacyDateTimeKey, legacyInt96Key, sparkZoneKey,
	"writer.time.zone", "writer.date.proleptic", "writer.zone.conversion.legacy", // Hive's
}

// Relabel returns the bytes that, after the file's first Offset bytes, make a file with the same
// pages under other columns. to has the tree of the footer's Columns. Its names and ids are taken,
// and lists that it does not mark TwoLevel get three levels; types stay as they are.
//
// No offset changes, so page indexes and Bloom filters stay valid.
func (f *Footer) Relabel(to []model.Column) ([]byte, error) {
	root, err := f.relabelled(to)
	if err != nil {
		return nil, err
	}
	d := thrift.NewDecoder(f.raw)
	footer := d.Struct().With(fileSchema, thrift.ListOf(thrift.Record, root.appendElements(nil))).Without(fileKeyValues)
	if groups := footer.Get(fileRowGroups); groups.Type != thrift.Stop {
		if groups, err = withPaths(groups, number(root)); err != nil {
			return nil, f.damaged(err)
		}
		footer = footer.With(fileRowGroups, groups)
	}
	var pairs []thrift.Value
	for _, p := range f.pairs {
		if slices.Contains(calendarKeys, string(p.key)) {
			pairs = append(pairs, thrift.Struct{}.With(pairKey, thrift.String(string(p.key))).With(pairValue, thrift.String(string(p.value))).Encode())
		}
	}
	if pairs != nil {
		footer = footer.With(fileKeyValues, thrift.ListOf(thrift.Record, pairs))
	}
	tail := footer.Encode().Bytes
	return append(binary.LittleEndian.AppendUint32(tail, uint32(len(tail))), magic...), d.Err()
}

// relabelled returns a new tree of nodes with the same leaves at the same levels.
func (f *Footer) relabelled(to []model.Column) (*node, error) {
	if !mirrors(f.layout.parts, to) {
		return nil, fmt.Errorf("%s: %w", f.uri, errOtherColumns)
	}
	root := *f.layout.root
	root.children = relabelAll(f.layout.parts, to)
	return &root, nil
}

func relabelAll(parts []*part, to []model.Column) []*node {
	nodes := make([]*node, len(parts))
	for i, p := range parts {
		nodes[i] = relabel(p, &to[i])
	}
	return nodes
}

func relabel(p *part, to *model.Column) *node {
	n := *p.node
	switch {
	case !p.kind.Nested() || to.Type.Kind == model.Variant:
		n = *p.node.clone()
	case p.kind == model.Struct:
		n.children = relabelAll(p.children, to.Children)
	case p.kind == model.Map:
		n.children = []*node{repeatedGroup(mapItems, relabelAll(p.children, to.Children)...)}
	case p.twoLevel():
		n = relabelTwoLevel(p, to)
	default:
		n.children = []*node{repeatedGroup(listItems, relabelAll(p.children, to.Children)...)}
	}
	n.name, n.id = to.Name, to.ID
	return &n
}

// relabelTwoLevel relies on a repeated element having the levels of a required one in a repeated group.
func relabelTwoLevel(p *part, to *model.Column) node {
	list, element := *p.node, relabel(p.children[0], &to.Children[0])
	bare := p.items == p.node
	if to.Encoding&model.TwoLevel != 0 {
		if bare {
			return *element
		}
		if !isElement(element, to.Name) {
			element.name = "array" // which alone tells it from a repeated group
		}
		list.children = []*node{element}
		return list
	}
	if bare {
		list = node{repetition: required, physical: group, typ: model.Type{Kind: model.List}}
	}
	element.repetition = required
	list.children = []*node{repeatedGroup(listItems, element)}
	return list
}

func (n *node) clone() *node {
	clone := *n
	clone.children = make([]*node, len(n.children))
	for i, child := range n.children {
		clone.children[i] = child.clone()
	}
	return &clone
}

// appendElements flattens n into SchemaElements, with the types and annotations that were read.
func (n *node) appendElements(elements []thrift.Value) []thrift.Value {
	root := elements == nil
	var e thrift.Struct
	if n.raw != nil {
		e = thrift.NewDecoder(n.raw).Struct().Without(elementID)
	} else if n.typ.Kind == model.List {
		list := thrift.Struct{}.With(logicalList, thrift.Struct{}.Encode())
		e = e.With(elementConverted, thrift.Int32(convertedList)).With(elementLogical, list.Encode())
	}
	e = e.With(elementName, thrift.String(n.name))
	if !root {
		e = e.With(elementRepetition, thrift.Int32(int32(n.repetition)))
	}
	if n.physical == group {
		e = e.With(elementChildren, thrift.Int32(int32(len(n.children))))
	}
	if n.id != 0 {
		e = e.With(elementID, thrift.Int32(n.id))
	}
	elements = append(elements, e.Encode())
	for _, child := range n.children {
		elements = child.appendElements(elements)
	}
	return elements
}

// withPaths gives each column chunk of a list of row groups the path of its leaf.
func withPaths(groups thrift.Value, leaves []Leaf) (thrift.Value, error) {
	paths := make([]thrift.Value, len(leaves))
	for i, leaf := range leaves {
		names := make([]thrift.Value, len(leaf.Path))
		for j, name := range leaf.Path {
			names[j] = thrift.String(name)
		}
		paths[i] = thrift.ListOf(thrift.Binary, names)
	}
	return editEach(groups, func(_ int, g thrift.Struct) (thrift.Struct, error) {
		chunks, err := editEach(g.Get(groupColumns), func(i int, c thrift.Struct) (thrift.Struct, error) {
			if i >= len(paths) {
				return nil, thrift.ErrMalformed
			}
			d := thrift.NewDecoder(c.Get(chunkMetadata).Bytes)
			c = c.With(chunkMetadata, d.Struct().With(columnPath, paths[i]).Encode())
			return c, d.Err()
		})
		return g.With(groupColumns, chunks), err
	})
}

func editEach(list thrift.Value, edit func(int, thrift.Struct) (thrift.Struct, error)) (thrift.Value, error) {
	d := thrift.NewDecoder(list.Bytes)
	var items []thrift.Value
	for i := range d.Records(list.Type) {
		edited, err := edit(i, d.Struct())
		if err != nil {
			return thrift.Value{}, err
		}
		items = append(items, edited.Encode())
	}
	return thrift.ListOf(thrift.Record, items), d.Err()
}

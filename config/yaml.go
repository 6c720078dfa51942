package config

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/xlate-io/xlate/internal/usage"
)

// A parser reads YAML nodes rather than decoded values, since errors need lines, and names and
// property keys must keep their letter case and dots.
type parser struct{ path string }

func (p parser) at(node *yaml.Node) place {
	return place(fmt.Sprintf("%s, line %d", p.path, node.Line))
}

func (p parser) errorf(node *yaml.Node, format string, args ...any) error {
	return p.at(node).blame(fmt.Errorf(format, args...))
}

func unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

// pairs calls do for each entry of a mapping, which may be left empty. Entries that it takes from
// another mapping with "<<" come first.
func (p parser) pairs(node *yaml.Node, do func(key, value *yaml.Node) error) error {
	const mostMerges = 8
	return p.mergedPairs(node, mostMerges, do)
}

func (p parser) mergedPairs(node *yaml.Node, merges int, do func(key, value *yaml.Node) error) error {
	if node = unalias(node); isNull(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode || merges < 0 {
		return p.errorf(node, "expected lines of the form key: value")
	}
	seen := map[string]bool{}
	for _, merging := range []bool{true, false} {
		for pair := range slices.Chunk(node.Content, 2) {
			key, value := pair[0], unalias(pair[1])
			var err error
			switch {
			case merging != (key.Tag == "!!merge"):
				continue
			case seen[key.Value]:
				err = p.errorf(key, "%s is given twice; keep one", key.Value)
			case merging:
				err = p.mergedPairs(value, merges-1, do)
			default:
				err = do(key, value)
			}
			if seen[key.Value] = true; err != nil {
				return err
			}
		}
	}
	return nil
}

// fields is pairs for a mapping with known keys, in which "-" may stand for "_".
func (p parser) fields(node *yaml.Node, known []string, do func(key string, value *yaml.Node) error) error {
	return p.pairs(node, func(key, value *yaml.Node) error {
		name := strings.ReplaceAll(key.Value, "-", "_")
		if i := slices.IndexFunc(options, func(o *option) bool { return o.key() == name }); i >= 0 && options[i].oneOff {
			return p.errorf(key, "%s is for one run, and cannot be in a file; give --%s", key.Value, options[i].name)
		}
		if !slices.Contains(known, name) {
			return p.at(key).blame(usage.Unknown("key", key.Value, known))
		}
		return do(name, value)
	})
}

// items calls do for each item of a list, which may be left empty.
func (p parser) items(node *yaml.Node, do func(*yaml.Node) error) error {
	if !isNull(node) && node.Kind != yaml.SequenceNode {
		return p.errorf(node, "expected a list, each item starting with \"- \"")
	}
	for _, item := range node.Content {
		if err := do(unalias(item)); err != nil {
			return err
		}
	}
	return nil
}

var variable = regexp.MustCompile(`\$\{(\w+)\}`)

// text returns a single value, with each ${VARIABLE} filled in.
func (p parser) text(node *yaml.Node) (text string, err error) {
	if node.Kind != yaml.ScalarNode {
		return "", p.errorf(node, "expected a single value")
	}
	if isNull(node) {
		return "", nil
	}
	text = variable.ReplaceAllStringFunc(node.Value, func(reference string) string {
		name := reference[2 : len(reference)-1]
		value, ok := os.LookupEnv(name)
		if !ok {
			err = p.errorf(node, "the variable %s is not set; set it, or write the value here", name)
		}
		return value
	})
	return text, err
}

// words returns a value or a list of them, or a mapping as KEY=VALUE.
func (p parser) words(node *yaml.Node) (words []string, err error) {
	add := func(prefix string, value *yaml.Node) error {
		word, err := p.text(value)
		words = append(words, prefix+word)
		return err
	}
	switch node.Kind {
	case yaml.SequenceNode:
		err = p.items(node, func(item *yaml.Node) error { return add("", item) })
	case yaml.MappingNode:
		err = p.pairs(node, func(key, value *yaml.Node) error { return add(key.Value+"=", value) })
	default:
		err = add("", node)
	}
	return words, err
}

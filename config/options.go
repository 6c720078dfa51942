package config

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/xlate-io/xlate"
	"github.com/xlate-io/xlate/internal/usage"
)

// An option is a flag, a variable, and unless it is one-off, a key of a table.
type option struct {
	name string
	// value names the argument in help; "" makes the option a switch.
	value  string
	help   string
	list   bool // may be repeated, and in the file be a list
	oneOff bool
	set    func(t *Table, words []string) error
}

func one[T any](parse func(string) (T, error), set func(*Table, T)) func(*Table, []string) error {
	return func(t *Table, words []string) error {
		if len(words) != 1 {
			return usage.Errorf("give one value, not a list")
		}
		value, err := parse(strings.TrimSpace(words[0]))
		set(t, value)
		return err
	}
}

func text(set func(*Table, string)) func(*Table, []string) error {
	return one(func(s string) (string, error) { return s, nil }, set)
}

func names(set func(*Table, []string)) func(*Table, []string) error {
	return func(t *Table, words []string) error {
		all := []string{}
		for name := range strings.SplitSeq(strings.Join(words, ","), ",") {
			if name = strings.TrimSpace(name); name != "" {
				all = append(all, name)
			}
		}
		set(t, all)
		return nil
	}
}

var options = []*option{
	{name: "to", value: "FORMATS", list: true, help: "target formats: iceberg, delta, hudi",
		set: names(func(t *Table, v []string) { t.Options.To = v })},
	{name: "from", value: "FORMAT", help: "the source's format, if its folder holds two tables",
		set: text(func(t *Table, v string) { t.Options.From = v })},
	{name: "target-dir", value: "DIR", help: "write the targets here, and leave the source's folder untouched",
		set: text(func(t *Table, v string) { t.Options.TargetDir = v })},
	{name: "for", value: "ENGINES", list: true, help: "engines that must be exact (default spark): " + strings.Join(xlate.Engines(), ", "),
		set: names(func(t *Table, v []string) { t.Options.For = v })},
	{name: "omit-columns", value: "COLUMNS", list: true, help: "columns to leave out; a struct's member is a.b",
		set: names(func(t *Table, v []string) { t.Options.OmitColumns = v })},
	{name: "source-timezone", value: "ZONE", help: "the zone of times that the source stores without one",
		set: text(func(t *Table, v string) { t.Options.SourceTimezone = &v })},
	{name: "branch", value: "NAME", help: "follow this branch of an Iceberg source",
		set: text(func(t *Table, v string) { t.Options.Branch = &v })},
	{name: "tag", value: "NAME", help: "show this tag of an Iceberg source",
		set: text(func(t *Table, v string) { t.Options.Tag = &v })},
	{name: "hudi-meta-columns", help: "show the _hoodie_* columns of a Hudi source",
		set: one(parseBool, func(t *Table, v bool) { t.Options.HudiMetaColumns = &v })},
	{name: "hudi-view", value: "VIEW", help: "snapshot (default), or read-optimized: base files only, which is stale",
		set: text(func(t *Table, v string) { t.Options.HudiView = v })},
	{name: "iceberg-version", value: "N", help: "format version of an Iceberg target: 2 (default) or 3",
		set: one(parseCount, func(t *Table, v int) { t.Options.IcebergVersion = v })},
	{name: "allow-copies", help: "copy the files that metadata alone cannot expose",
		set: one(parseBool, func(t *Table, v bool) { t.Options.AllowCopies = &v })},
	{name: "max-copy-bytes", value: "SIZE", help: "refuse a sync that would copy more than this",
		// In Options, 0 is no limit. No Parquet file fits in one byte, so that is none at all.
		set: one(parseSize, func(t *Table, v int64) { t.Options.MaxCopyBytes = max(v, 1) })},
	{name: "metadata-only", help: "refuse a sync that would write rows",
		set: one(parseBool, func(t *Table, v bool) { t.Options.MetadataOnly = v })},
	{name: "target-property", value: "KEY=VALUE", list: true, help: "set a property of the target; may be repeated", set: setProperties},
	{name: "retain", value: "DURATION", help: "keep a superseded version of the target this long (default 7d)", set: setRetain},
	{name: "history", value: "N|all", help: "on a first sync, also publish the source's earlier commits",
		set: one(parseHistory, func(t *Table, v int) { t.Options.History = v })},
	{name: "squash", help: "publish all the source's new commits as one",
		set: one(parseBool, func(t *Table, v bool) { t.Options.Squash = v })},
	{name: "memory-limit", value: "SIZE", help: "the memory to stay within; merging logs spills to disk",
		set: one(parseSize, func(t *Table, v int64) { t.Options.MemoryLimit = v })},
	{name: "publish", value: "CATALOG:NAME", help: "keep the target registered under this name",
		set: text(func(t *Table, v string) { t.Publish = v })},
	{name: "on-refusal", value: "ACTION", help: "warn (default), or withdraw the published entry until a sync succeeds",
		set: one(parseOnRefusal, func(t *Table, v bool) { t.Withdraw = v })},
	{name: "aws-profile", value: "NAME", help: "the AWS profile for the table's storage",
		set: text(func(t *Table, v string) { t.AWS.Profile = v })},
	{name: "aws-role", value: "ARN", help: "a role to assume for the table's storage",
		set: text(func(t *Table, v string) { t.AWS.RoleARN = v })},
	{name: "kms-key", value: "KEY", help: "encrypt what is written to S3 with this SSE-KMS key",
		set: text(func(t *Table, v string) { t.AWS.KMSKey = v })},
	{name: "dry-run", oneOff: true, help: "report what would be written or refused, and write nothing",
		set: one(parseBool, func(t *Table, v bool) { t.Options.DryRun = v })},
	{name: "rebuild", oneOff: true, help: "take the target away and start it afresh",
		set: one(parseBool, func(t *Table, v bool) { t.Options.Rebuild = v })},
	{name: "adopt", oneOff: true, help: "take over a target that Apache XTable wrote",
		set: one(parseBool, func(t *Table, v bool) { t.Options.Adopt = v })},
}

func setProperties(t *Table, pairs []string) error {
	t.Options.TargetProperties = map[string]string{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if pair != "" && (!ok || key == "") {
			return usage.Errorf("%q is not KEY=VALUE", pair)
		}
		if ok {
			t.Options.TargetProperties[key] = value
		}
	}
	return nil
}

func setRetain(t *Table, words []string) error {
	d, err := ParseDuration(strings.Join(words, ","))
	t.Options.Retain = &d
	return err
}

func parseHistory(s string) (int, error) {
	if strings.EqualFold(s, "all") {
		return xlate.AllHistory, nil
	}
	n, err := parseCount(s)
	if err != nil {
		return 0, usage.Errorf("%q is neither a number of commits nor all", s)
	}
	return n, nil
}

func parseCount(s string) (int, error) {
	n, err := strconv.Atoi(s)
	if err != nil || n < 0 {
		return 0, usage.Errorf("%q is not a whole number", s)
	}
	return n, nil
}

func parseOnRefusal(s string) (withdraw bool, err error) {
	actions := []string{"warn", "withdraw"}
	if !slices.Contains(actions, strings.ToLower(s)) {
		return false, usage.Unknown("action", s, actions)
	}
	return strings.EqualFold(s, "withdraw"), nil
}

// AddFlags adds --config, and the flags of the named options of a table. With no names it adds all
// but the one-off --dry-run, --rebuild and --adopt.
func AddFlags(flags *pflag.FlagSet, only ...string) {
	if flags.Lookup("config") == nil {
		flags.String("config", "", "a YAML `FILE` of tables, defaults and catalogs")
	}
	for _, o := range options {
		switch {
		case len(only) == 0 && o.oneOff || len(only) > 0 && !slices.Contains(only, o.name):
		case o.value == "":
			flags.Bool(o.name, false, o.help)
		case o.list:
			flags.Var(&listValue{name: o.value}, o.name, o.help)
		default:
			flags.Var(&textValue{name: o.value}, o.name, o.help)
		}
	}
}

// textValue and listValue hold flags as typed, so that flags, variables and keys share one parser.
type textValue struct{ name, text string }

func (v *textValue) Set(s string) error { v.text = s; return nil }
func (v *textValue) String() string     { return v.text }
func (v *textValue) Type() string       { return v.name }

type listValue struct {
	name  string
	words []string
}

func (v *listValue) Set(s string) error { v.words = append(v.words, s); return nil }
func (v *listValue) String() string     { return strings.Join(v.words, ",") }
func (v *listValue) Type() string       { return v.name }

func (o *option) key() string { return strings.ReplaceAll(o.name, "-", "_") }

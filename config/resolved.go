package config

import (
	"maps"
	"reflect"
	"regexp"
	"strings"

	"github.com/xlate-io/xlate"
)

const hidden = "***"

var secretKey = regexp.MustCompile(`(?i)secret|password|token|credential|[._-]key$`)

// Resolved returns a configuration under the keys of its file, for printing. It leaves out what is
// not set, and hides secrets.
func Resolved(c *Config) map[string]any {
	tables, catalogs := make([]any, len(c.Tables)), map[string]any{}
	for i, t := range c.Tables {
		tables[i] = t.resolved()
	}
	for name, catalog := range c.Catalogs {
		keys := map[string]any{"sigv4": catalog.SigV4}
		for key, text := range catalog.texts() {
			if keys[key] = *text; *text != "" && secretKey.MatchString(key) {
				keys[key] = hidden
			}
		}
		catalogs[name] = onlySet(keys)
	}
	if len(catalogs) == 0 {
		return map[string]any{"tables": tables}
	}
	return map[string]any{"tables": tables, "catalogs": catalogs}
}

func (t Table) resolved() map[string]any {
	o := t.Options
	properties := maps.Clone(o.TargetProperties)
	for key := range properties {
		if secretKey.MatchString(key) {
			properties[key] = hidden
		}
	}
	keys := map[string]any{
		"name": t.Name, "source": t.Source, "discover": t.Discover, "publish": t.Publish,
		"to": folded(o.To), "from": strings.ToLower(o.From), "target_dir": o.TargetDir, "for": folded(o.For), "omit_columns": o.OmitColumns,
		"source_timezone": o.SourceTimezone, "branch": o.Branch, "tag": o.Tag, "hudi_meta_columns": o.HudiMetaColumns, "hudi_view": strings.ToLower(o.HudiView),
		"iceberg_version": o.IcebergVersion, "allow_copies": o.AllowCopies, "max_copy_bytes": o.MaxCopyBytes, "metadata_only": o.MetadataOnly,
		"target_property": properties, "history": o.History, "squash": o.Squash, "memory_limit": o.MemoryLimit,
		"aws_profile": t.AWS.Profile, "aws_role": t.AWS.RoleARN, "kms_key": t.AWS.KMSKey,
	}
	if o.History == xlate.AllHistory {
		keys["history"] = "all"
	}
	if o.Retain != nil {
		keys["retain"] = o.Retain.String()
	}
	if t.Withdraw {
		keys["on_refusal"] = "withdraw"
	}
	return onlySet(keys)
}

func folded(names []string) []string {
	if len(names) == 0 {
		return names
	}
	return strings.Split(strings.ToLower(strings.Join(names, ",")), ",")
}

func onlySet(keys map[string]any) map[string]any {
	maps.DeleteFunc(keys, func(_ string, value any) bool { return reflect.ValueOf(value).IsZero() })
	return keys
}

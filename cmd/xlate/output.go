package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/xlate-io/xlate"
)

// An output is where a command reports: results on standard output, all else on standard error.
type output struct {
	cmd         *cobra.Command
	json, quiet bool
}

// newOutput adds the flags that choose a command's output.
func newOutput(cmd *cobra.Command) *output {
	o := &output{cmd: cmd}
	cmd.Flags().BoolVar(&o.json, "json", false, "print one line of JSON for each result")
	cmd.Flags().BoolVarP(&o.quiet, "quiet", "q", false, "show no progress")
	return o
}

func (o *output) printf(format string, args ...any) {
	fmt.Fprintf(o.cmd.OutOrStdout(), format, args...)
}

func (o *output) warnf(format string, args ...any) {
	fmt.Fprintf(o.cmd.ErrOrStderr(), "xlate: "+format+"\n", args...)
}

func printJSON[T any](w io.Writer, values ...T) {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, v := range values {
		_ = encoder.Encode(v) // with standard output gone, there is nobody to tell
	}
}

// results reports each result, and returns the command's end.
func (o *output) results(results []xlate.Result) error {
	errs := make([]error, len(results))
	for i, r := range results {
		o.result(r)
		errs[i] = r.Err
	}
	return conclude(errs)
}

func (o *output) result(r xlate.Result) {
	subject := cmp.Or(r.Name, r.Table)
	if r.To != "" {
		subject += " to " + r.To
	}
	if len(r.Blockers) > 1 && r.DryRun {
		for _, blocker := range r.Blockers {
			o.warnf("%s: refused: %v", subject, blocker)
		}
	} else if r.Err != nil {
		o.warnf("%s: %s: %s", subject, r.Status, r.Reason)
	}
	if o.json {
		printJSON(o.cmd.OutOrStdout(), r)
		return
	}
	for _, warning := range r.Warnings {
		o.warnf("warning: %s: %s", subject, warning)
	}
	if r.Err == nil {
		o.printf("%s: %s\n", subject, summary(r))
	}
}

func summary(r xlate.Result) string {
	text := spaced(r.Status)
	switch {
	case r.DryRun && (r.Status == xlate.StatusSynced || r.Status == xlate.StatusRemoved):
		text = "dry run; would be " + text
	case r.Status == xlate.StatusAbsent:
		text = "there is no such target"
	}
	if r.SourceVersion != "" {
		text += fmt.Sprintf(" at %s version %s", r.From, r.SourceVersion)
	}
	var counts []string
	for _, c := range []struct {
		n          int64
		noun, verb string
	}{
		{r.FilesAdded, "file", "added"}, {r.FilesRemoved, "file", "removed"}, {r.DeletesChanged, "file", "with new deletes"},
		{r.FilesCopied, "file", "copied"}, {r.BytesCopied, "byte", "copied"}, {r.RowsWritten, "row", "written"},
		{int64(r.FilesCleaned), "file", "of xlate's deleted"},
	} {
		if c.n > 0 {
			counts = append(counts, plural(c.n, c.noun)+" "+c.verb)
		}
	}
	if len(counts) > 0 {
		text += " (" + strings.Join(counts, ", ") + ")"
	}
	return text
}

func plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// query prints a statement that reads a target.
func (o *output) query(r xlate.Result) {
	switch {
	case o.json || r.Err != nil || r.DryRun:
	case r.To == "hudi":
		o.printf("Query it in Spark:\n  spark.read.format(\"hudi\").option(\"hoodie.metadata.enable\", \"true\").load(%q).show()\n", r.Location)
	default:
		location, setup := r.Location, ""
		// DuckDB takes a Delta table's path for a URL, and misreads one that is not encoded.
		if encoded := (&url.URL{Path: location}).EscapedPath(); r.To == "delta" && strings.HasPrefix(location, "/") && encoded != location {
			location = "file://" + encoded
		}
		if slices.ContainsFunc(r.Warnings, func(w string) bool { return strings.Contains(w, "TimeZone") }) {
			setup = "  SET TimeZone = 'UTC';\n"
		}
		o.printf("Query it in DuckDB:\n%s  SELECT * FROM %s_scan('%s');\n", setup, r.To, strings.ReplaceAll(location, "'", "''"))
	}
}

package main

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/xlate-io/xlate"
	"github.com/xlate-io/xlate/config"
)

func init() { register(inspectCommand) }

func inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect [TABLE]",
		Short: "Show a table as xlate sees it, and the state of each target",
		Args:  atMost(1),
	}
	config.AddFlags(cmd.Flags(), "from", "target-dir", "aws-profile", "aws-role")
	config.AddFlags(cmd.Flags(), readingFlags...)
	out := newOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		tables, err := loadTables(cmd, args)
		if err != nil {
			return err
		}
		errs := make([]error, len(tables))
		for i, t := range tables {
			var in *xlate.Inspection
			out.progress(func(report func(int64)) {
				t.Options.Progress = report
				in, errs[i] = xlate.Inspect(cmd.Context(), t.Source, t.Options)
			})
			switch {
			case errs[i] != nil:
				out.result(xlate.Failed(t.Source, nil, errs[i])[0])
			case out.json:
				printJSON(cmd.OutOrStdout(), in)
			default:
				out.inspection(in)
			}
		}
		return conclude(errs)
	}
	return cmd
}

// mostVersionsShown keeps the text short; --json has them all.
const mostVersionsShown = 20

func (o *output) inspection(in *xlate.Inspection) {
	w := tabwriter.NewWriter(o.cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	defer w.Flush()
	fmt.Fprintf(w, "%s: %s table at version %s\n", in.Table, in.Format, in.Version)
	fmt.Fprintf(w, "%s in %s of %s", plural(in.Rows, "row"), plural(in.Files, "file"), plural(in.Bytes, "byte"))
	if in.DeletedRows > 0 {
		fmt.Fprintf(w, ", and %s", plural(in.DeletedRows, "deleted row"))
	}
	if len(in.Partitioning) > 0 {
		fmt.Fprintf(w, "; partitioned by %s", strings.Join(in.Partitioning, ", "))
	}
	fmt.Fprint(w, "\n\nColumns:\n")
	for _, c := range in.Columns {
		if c.Required {
			c.Type += " not null"
		}
		if c.Doc != "" {
			c.Type += "  -- " + c.Doc
		}
		fmt.Fprintf(w, "  %d\t%s\t%s\n", c.ID, c.Name, c.Type)
	}
	for _, t := range in.Targets {
		fmt.Fprintf(w, "\n%s target: %s", t.Format, spaced(t.State))
		switch {
		case t.Reason != "":
			fmt.Fprintf(w, ": %s", t.Reason)
		case t.State != "absent":
			fmt.Fprintf(w, ", at %s", t.Location)
		}
		if fmt.Fprintln(w); len(t.Versions) > 0 {
			fmt.Fprintln(w, "  version\tsource version\ttime\toperation")
		}
		hidden := max(0, len(t.Versions)-mostVersionsShown)
		for _, v := range t.Versions[hidden:] {
			fmt.Fprintf(w, "  %s\t%s\t%s\t%s\n", v.Version, v.SourceVersion, v.Time.Format(time.RFC3339), v.Operation)
		}
		if hidden > 0 {
			fmt.Fprintf(w, "  (and %d older, which --json lists)\n", hidden)
		}
	}
	for _, warning := range in.Warnings {
		o.warnf("warning: %s", warning)
	}
}

package main

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/xlate-io/xlate"
	"github.com/xlate-io/xlate/internal/demo"
	"github.com/xlate-io/xlate/internal/usage"
)

func init() { register(demoCommand) }

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Translate an embedded Hudi table to Iceberg, and show how to query it",
		Long:  "Unpack a merge-on-read table that Hudi wrote into DIR/orders, and translate it.\nDIR is a new temporary folder unless it is given.",
		Args:  atMost(1),
	}
	out := newOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		table, err := unpackDemo(args)
		if err != nil {
			return err
		}
		results, _ := xlate.Sync(cmd.Context(), table, xlate.Options{ // each result holds its error
			To: []string{"iceberg"}, Shaping: xlate.Shaping{SourceTimezone: new(demo.Zone)},
		})
		if out.json || results[0].Err != nil {
			return out.results(results)
		}
		r := results[0]
		out.printf("Unpacked %s: %s\n\n", r.Table, demo.About)
		out.printf("$ xlate sync %s --to iceberg\n%s\n\nIt wrote these files, and changed none of Hudi's:\n", r.Table, summary(r))
		if err := out.files(r.Table, r.Location); err != nil {
			return err
		}
		out.printf("\n")
		out.query(r)
		return nil
	}
	return cmd
}

func unpackDemo(args []string) (table string, err error) {
	var dir string
	if len(args) > 0 {
		dir = args[0]
	} else if dir, err = os.MkdirTemp("", "xlate-demo-"); err != nil {
		return "", err
	}
	table = filepath.Join(dir, "orders")
	if _, err := os.Lstat(table); err == nil {
		return "", usage.Errorf("%s exists already; name another folder, or none", table)
	}
	return table, demo.Unpack(table)
}

// files lists the files below dir, by their paths from root.
func (o *output) files(root, dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			o.printf("  %6d B  %s\n", info.Size(), path[len(root)+1:])
		}
		return err
	})
}

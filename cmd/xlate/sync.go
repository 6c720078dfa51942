package main

import (
	"github.com/spf13/cobra"

	"github.com/xlate-io/xlate/config"
	"github.com/xlate-io/xlate/internal/fleet"
)

func init() { register(syncCommand) }

func syncCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sync [TABLE] --to FORMAT[,FORMAT]",
		Short: "Bring a table's targets up to date",
		Long: `Publish the table in other formats, or bring those targets up to date.

TABLE is a path, a file: or s3: URL, an Iceberg metadata file, or CATALOG:DB.TABLE. Options that
shape a target are remembered in it, and hold until they are given again.`,
		Example: "  xlate sync /data/trips --to iceberg\n  xlate sync s3://lake/orders --to iceberg,delta --for spark,duckdb\n  xlate sync --config tables.yaml",
		Args:    atMost(1),
	}
	config.AddFlags(cmd.Flags())
	config.AddFlags(cmd.Flags(), "dry-run", "rebuild", "adopt")
	out := newOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		tables, lost, err := loadFleet(cmd, args)
		if err != nil {
			return err
		}
		results := eachTable(out, tables, (*fleet.Table).Sync)
		err = out.results(append(results, lost...))
		out.entries(tables...)
		if len(tables) == 1 {
			for _, r := range results {
				out.query(r)
			}
		}
		return err
	}
	return cmd
}

// entries names the catalog entries that tables were left with.
func (o *output) entries(tables ...*fleet.Table) {
	for _, t := range tables {
		for _, format := range t.Options.To {
			if entry := t.Entry(format); entry != "" && !o.json {
				o.printf("%s to %s: published as %s\n", t, format, entry)
			}
		}
	}
}

package main

import (
	"github.com/spf13/cobra"

	"github.com/xlate-io/xlate"
	"github.com/xlate-io/xlate/config"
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
		tables, err := loadTables(cmd, args)
		if err != nil {
			return err
		}
		var results []xlate.Result
		out.progress(func(report func(int64)) {
			for _, t := range tables {
				t.Options.Progress = report
				some, _ := xlate.Sync(cmd.Context(), t.Source, t.Options) // each result holds its error
				results = append(results, some...)
			}
		})
		err = out.results(results)
		if len(tables) == 1 {
			for _, r := range results {
				out.query(r)
			}
		}
		return err
	}
	return cmd
}

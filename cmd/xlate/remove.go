package main

import (
	"github.com/spf13/cobra"

	"github.com/xlate-io/xlate"
	"github.com/xlate-io/xlate/config"
)

func init() { register(removeCommand) }

func removeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove [TABLE] --to FORMAT[,FORMAT]",
		Short: "Take a target away: xlate's own files and catalog entries, and nothing else",
		Args:  atMost(1),
	}
	config.AddFlags(cmd.Flags(), locatingFlags...)
	config.AddFlags(cmd.Flags(), "publish", "dry-run")
	out := newOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		tables, err := loadTables(cmd, args)
		if err != nil {
			return err
		}
		var results []xlate.Result
		for _, t := range tables {
			some, _ := xlate.Remove(cmd.Context(), t.Source, t.Options) // each result holds its error
			results = append(results, some...)
		}
		return out.results(results)
	}
	return cmd
}

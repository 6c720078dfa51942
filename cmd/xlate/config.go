package main

import (
	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/xlate-io/xlate/config"
	"github.com/xlate-io/xlate/internal/usage"
)

func init() { register(configCommand) }

func configCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Work with a configuration file",
		Args:  subcommandOnly,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(configCheckCommand())
	return cmd
}

func configCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Validate a configuration, and print what it resolves to",
		Long: `Validate a configuration, and print each table with the defaults, XLATE_* variables and flags
applied. Secrets are left out. No table or catalog is contacted.`,
		Example: "  xlate config check tables.yaml",
		Args:    atMost(1),
	}
	config.AddFlags(cmd.Flags())
	out := newOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			if cmd.Flags().Changed("config") {
				return usage.Errorf("name the file once, with or without --config")
			}
			if err := cmd.Flags().Set("config", args[0]); err != nil {
				return err
			}
		}
		c, err := config.Load(cmd.Flags(), "")
		if err != nil {
			return err
		}
		resolved := config.Resolved(c)
		for _, t := range c.Tables {
			if len(t.Options.To) == 0 {
				out.warnf("warning: %s%s has no target format, so a sync needs --to", t.Source, t.Discover)
			}
		}
		if out.json {
			printJSON(cmd.OutOrStdout(), resolved)
			return nil
		}
		encoder := yaml.NewEncoder(cmd.OutOrStdout())
		encoder.SetIndent(2)
		return encoder.Encode(resolved)
	}
	return cmd
}

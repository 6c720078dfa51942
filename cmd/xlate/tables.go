package main

import (
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/xlate-io/xlate"
	"github.com/xlate-io/xlate/config"
)

// The flags that find a table and its targets, and those that say how to read it.
var (
	locatingFlags = []string{"to", "from", "target-dir", "aws-profile", "aws-role", "kms-key"}
	readingFlags  = []string{"source-timezone", "branch", "tag", "hudi-meta-columns", "hudi-view", "memory-limit"}
)

// loadConfig resolves a command's optional TABLE, its flags, the environment and the file.
func loadConfig(cmd *cobra.Command, args []string) (*config.Config, error) {
	var table string
	if len(args) > 0 {
		table = args[0]
	}
	c, err := config.Load(cmd.Flags(), table)
	if err != nil {
		return nil, err
	}
	var limit int64
	for _, t := range c.Tables {
		limit = max(limit, t.Options.MemoryLimit)
	}
	if limit > 0 {
		debug.SetMemoryLimit(limit - limit/8) // the binary's own pages count too
	}
	return c, nil
}

// loadTables returns the tables that a command is to work on, each with its store, and with a Source
// that is a location.
func loadTables(cmd *cobra.Command, args []string) ([]config.Table, error) {
	c, err := loadConfig(cmd, args)
	if err != nil {
		return nil, err
	}
	for i := range c.Tables {
		c.Tables[i].Options.Store = xlate.NewStore(c.Tables[i].AWS)
	}
	return c.Tables, nil
}

// Package demo holds a small table that real Hudi wrote: the corpus case hudi_v9_mor_upserts, as it
// stood after its third step.
package demo

import (
	"archive/zip"
	"bytes"
	_ "embed"
	"os"
)

const (
	// About describes the table.
	About = "a merge-on-read table that Hudi 1.1 wrote.\nOf its 12 orders, 8 and 9 were updated and 1 and 2 deleted, in log files that only Hudi reads."
	// Zone is the time zone of its writer.
	Zone = "UTC"
)

//go:embed orders.zip
var archive []byte

// Unpack writes the table into a new folder.
func Unpack(dir string) error {
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}

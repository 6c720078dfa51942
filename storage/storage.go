// Package storage is the one seam through which xlate reaches files.
//
// A URI here is absolute and literal, in the spelling of [Canonical]. There are no folders to
// make: writing a file makes what it needs.
package storage

import (
	"context"
	"io"
	"iter"
	"time"
)

// A Store holds files. It is safe for concurrent use. Errors name the file, and match
// fs.ErrNotExist, fs.ErrExist and fs.ErrPermission where those apply.
type Store interface {
	// Stat describes a file. A folder is not a file.
	Stat(ctx context.Context, uri string) (Info, error)
	// Open reads up to length bytes from offset; a negative length reads to the end. A negative
	// offset counts from the end, and stops at the start. The Info describes the whole file.
	Open(ctx context.Context, uri string, offset, length int64) (io.ReadCloser, Info, error)
	// List yields the files and folders directly in dir; files come in the order of their names.
	// A missing dir is empty. An error is the last thing yielded.
	List(ctx context.Context, dir string, options ListOptions) iter.Seq2[Info, error]
	// Put creates or replaces a file with what write writes, atomically and durably, and returns
	// its size. If write fails, nothing changes. write is called once at most.
	Put(ctx context.Context, uri string, write func(io.Writer) error) (int64, error)
	// Create is Put, but fails with fs.ErrExist if the file exists. Of racing calls exactly one
	// succeeds. After any other error the file may or may not have been made.
	Create(ctx context.Context, uri string, write func(io.Writer) error) (int64, error)
	// Delete removes a file, or a folder if it is empty. It is no error if there is nothing to remove.
	Delete(ctx context.Context, uri string) error
}

// Info describes a file, or in a listing a folder.
type Info struct {
	Name     string // the last element of the URI
	Dir      bool
	Size     int64
	Modified time.Time
	// Tag differs when a file has been replaced or changed.
	Tag string
}

// ListOptions narrow a listing.
type ListOptions struct {
	After string // only names above this one
	// NamesOnly lets the store leave out all but Name and Dir, which spares local disks a call per file.
	NamesOnly bool
}

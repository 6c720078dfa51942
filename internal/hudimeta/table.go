package hudimeta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/xlate-io/xlate/internal/hudispec"
	"github.com/xlate-io/xlate/storage"
)

// Places below a table's root.
const (
	Dir         = hudispec.MetaDir + "/metadata"
	TimelineDir = Dir + "/" + hudispec.MetaDir
	FilesDir    = Dir + "/" + FilesPartition
)

const (
	// FilesPartition is the partition of the metadata table that holds the listing.
	FilesPartition = "files"
	// FileGroup is its first file group, and the only one that xlate writes.
	FileGroup = "files-0000-0"
	// MaxFileBytes bounds a file of that partition.
	MaxFileBytes = 2 << 30
)

// ErrLogs reports a metadata table whose newest changes are in log files, which are not merged.
var ErrLogs = errors.New("the metadata table has log files, which xlate does not merge")

// BaseName returns the name of the base file that holds the listing of an instant.
func BaseName(instant string) string { return FileGroup + "_0-0-0_" + instant + ".hfile" }

// ReadBase reads the listing in one base file.
func ReadBase(ctx context.Context, store storage.Store, uri string) (Listing, error) {
	listing := Listing{}
	return listing, listing.readBase(ctx, store, uri)
}

func (l Listing) readBase(ctx context.Context, store storage.Store, uri string) error {
	data, _, err := storage.ReadAll(ctx, store, uri, MaxFileBytes)
	if err != nil {
		return err
	}
	if err := l.apply(data); err != nil {
		return fmt.Errorf("%s is damaged: %w", uri, err)
	}
	return nil
}

// Read returns the newest listing of the table at root. The error matches fs.ErrNotExist if it has
// none, and ErrLogs if the base files do not hold all of it.
func Read(ctx context.Context, store storage.Store, root string) (Listing, error) {
	committed, err := readTimeline(ctx, store, root)
	if err != nil {
		return nil, err
	}
	dir := storage.Join(root, FilesDir)
	bases := map[string]hudispec.BaseFile{}
	var logs []hudispec.LogFile
	for info, err := range store.List(ctx, dir, storage.ListOptions{NamesOnly: true}) {
		if err != nil {
			return nil, err
		}
		if log, ok := hudispec.ParseLogFile(info.Name); ok {
			logs = append(logs, log)
		} else if base, ok := hudispec.ParseBaseFile(info.Name); ok && base.Extension == ".hfile" &&
			committed(base.Instant) && base.Instant >= bases[base.FileID].Instant {
			bases[base.FileID] = base
		}
	}
	for _, log := range logs {
		if log.Instant >= bases[log.FileID].Instant {
			return nil, fmt.Errorf("%s: %w", storage.Join(dir, log.Name), ErrLogs)
		}
	}
	if len(bases) == 0 {
		return nil, fmt.Errorf("%s holds no committed listing: %w", dir, fs.ErrNotExist)
	}
	listing := Listing{}
	for _, base := range bases {
		if err := listing.readBase(ctx, store, storage.Join(dir, base.Name)); err != nil {
			return nil, err
		}
	}
	return listing, nil
}

// readTimeline returns a test for the instants that the metadata table has committed. As in any
// Hudi table, those before the start of its timeline count.
func readTimeline(ctx context.Context, store storage.Store, root string) (func(instant string) bool, error) {
	completed, first := map[string]bool{}, ""
	for dirs := []string{storage.Join(root, TimelineDir)}; len(dirs) > 0; dirs = dirs[1:] {
		for info, err := range store.List(ctx, dirs[0], storage.ListOptions{NamesOnly: true}) {
			if err != nil {
				return nil, err
			}
			if info.Dir && info.Name == "timeline" && storage.Base(dirs[0]) == hudispec.MetaDir {
				dirs = append(dirs, storage.Join(dirs[0], info.Name))
			}
			if in, ok := hudispec.ParseInstant(info.Name); ok && in.Action.Writes() {
				completed[in.Time] = completed[in.Time] || in.State == hudispec.Completed
				if first == "" || in.Time < first {
					first = in.Time
				}
			}
		}
	}
	return func(instant string) bool { return completed[instant] || instant < first }, nil
}

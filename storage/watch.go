package storage

import (
	"context"
	"errors"
	"io/fs"
)

// A Watcher reports whether something may have changed since the watcher was made.
type Watcher func(ctx context.Context) (changed bool, err error)

// WatchFile watches, at one request a check, for a file to differ from how it was seen. The zero
// Info stands for a file that was absent.
func WatchFile(s Store, uri string, seen Info) Watcher {
	return func(ctx context.Context) (bool, error) {
		now, err := s.Stat(ctx, uri)
		if errors.Is(err, fs.ErrNotExist) {
			return seen.Name != "", nil
		}
		return seen.Name == "" || now.Tag != seen.Tag, err
	}
}

// WatchAll watches for a change in any of several things, in order.
func WatchAll(watchers ...Watcher) Watcher {
	return func(ctx context.Context) (bool, error) {
		for _, watch := range watchers {
			if changed, err := watch(ctx); changed || err != nil {
				return true, err
			}
		}
		return false, nil
	}
}

package stores

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/xlate-io/xlate/internal/usage"
	"github.com/xlate-io/xlate/storage"
)

// Resolve turns a location as users type it into a canonical URI. For the store of this package it
// also follows links, so that a table has one name however it is reached.
func Resolve(store storage.Store, location string) (string, error) {
	_, onDisk := store.(*Router)
	scheme, uri := storage.Scheme(location), storage.Canonical(location)
	switch {
	case location == "":
		return "", usage.Errorf("no table; name its root folder")
	case storage.Scheme(uri) == "s3":
		if bucket, ok := strings.CutPrefix(uri, "s3://"); !ok || bucket == "" || bucket[0] == '/' {
			return "", usage.Errorf("%s names no bucket; write s3://BUCKET/PREFIX", location)
		}
		return uri, nil
	case scheme == "":
		uri = location // Canonical would take ".." before the links
	case scheme != "file":
		return "", unsupported(location)
	case onDisk:
		// A URL is percent-encoded, but Hadoop prints file: before a literal path.
		if decoded, err := url.PathUnescape(uri); err == nil && !exists(uri) {
			uri = decoded
		}
	}
	if !filepath.IsAbs(uri) && !strings.HasPrefix(uri, "/") {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		uri = here + string(filepath.Separator) + uri
	}
	if onDisk {
		uri = followLinks(uri)
	}
	return storage.Canonical(filepath.ToSlash(uri)), nil
}

func unsupported(uri string) error {
	return usage.Errorf("%s: URLs are unsupported; xlate reaches local paths, file: and s3:", storage.Scheme(uri))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// followLinks resolves as much of a path as exists.
func followLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	path = filepath.Clean(path)
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(followLinks(parent), filepath.Base(path))
	}
	return path
}

package storage

import (
	"path"
	"strings"
	"testing"
)

func FuzzCanonicalAgreesWithPathClean(f *testing.F) {
	for _, seed := range []string{"", "/", "//", "/a/b", "///a/b", "//a", "////a", "/a//b", "/a/./b", "/a/../b", "/a/.b", "/a/", "/..", "a/b", "//localhost/a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, p string) {
		if got, want := clean(p), path.Clean(p); got != want {
			t.Errorf("%q: got %q, want %q", p, got, want)
		}
		want := path.Clean("/" + strings.TrimPrefix(p, "//localhost/"))
		if got := Canonical("file:" + p); strings.HasPrefix(p, "/") && !hasDrive(want[1:]) && got != want {
			t.Errorf("file:%q: got %q, want %q", p, got, want)
		}
	})
}

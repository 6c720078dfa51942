package verify

import (
	"strconv"
	"testing"

	"github.com/xlate-io/xlate/internal/sidefile"
)

func TestListingFindsEachFileAndNoticesRepeats(t *testing.T) {
	const files = 2000
	keyOf := func(i int) sidefile.Key { return sidefile.KeyOf(strconv.Itoa(i)) }
	var l listing
	for i := range files {
		for range 1 + i%3 {
			l.add(digest{key: keyOf(i), rows: int64(i)})
		}
	}
	l.sort()
	for i := range files {
		if d := l.find(keyOf(i)); d == nil || d.rows != int64(i) || d.repeated != (i%3 > 0) {
			t.Fatalf("file %d: got %+v", i, d)
		}
	}
	if d := l.find(keyOf(files)); d != nil {
		t.Errorf("found %+v, which was never added", d)
	}
}

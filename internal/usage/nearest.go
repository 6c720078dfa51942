package usage

import (
	"fmt"
	"strings"
)

// Unknown returns the error for a word that is none of the known ones. It suggests the nearest,
// or else lists them.
func Unknown(what, word string, known []string) error {
	if near := Nearest(word, known); near != "" {
		return Errorf("unknown %s %q; did you mean %q?", what, word, near)
	}
	return Errorf("unknown %s %q; %s", what, word, choices(known))
}

func choices(known []string) string {
	const most = 12
	if len(known) > most {
		return fmt.Sprintf("use one of %s, and %d more", strings.Join(known[:most], ", "), len(known)-most)
	}
	return "use one of " + strings.Join(known, ", ")
}

// Nearest returns the known word that word is most likely a slip for, or "".
func Nearest(word string, known []string) string {
	word = strings.ToLower(word)
	best, least := "", max(2, len(word)/3)+1
	for _, k := range known {
		lower := strings.ToLower(k)
		d := distance(word, lower)
		if len(word) > 2 && (strings.HasPrefix(lower, word) || len(lower) > 2 && strings.HasPrefix(word, lower)) {
			d = min(d, 2)
		}
		if d < least {
			best, least = k, d
		}
	}
	return best
}

// distance counts the bytes to insert, delete or replace to turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

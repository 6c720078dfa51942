package main

import "testing"

func TestALargeHeapGrowsByLess(t *testing.T) {
	for live, want := range map[uint64]int{0: 100, 32 << 20: 100, 40 << 20: 80, 64 << 20: 50, 8 << 30: 50} {
		if got := gcPercent(live); got != want {
			t.Errorf("with %d bytes live, got %d%%, want %d%%", live, got, want)
		}
	}
}

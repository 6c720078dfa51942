package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// uncache frees the memory of what has been synced of a file, so that the rest of it can use the
// same. The start stays, since that is where the next sync looks for its state.
func uncache(f *os.File) {
	const kept = 2 << 20
	_ = unix.Fadvise(int(f.Fd()), kept, 0, unix.FADV_DONTNEED) // it is only advice
}

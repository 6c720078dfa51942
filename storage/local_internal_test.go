package storage

import (
	"errors"
	"syscall"
	"testing"
)

func TestAnEarlySyncThatFailsFailsTheWrite(t *testing.T) {
	synced := make(chan struct{})
	sync := func() error {
		close(synced)
		return syscall.EIO
	}
	err := whileSyncing(sync, func() error {
		<-synced
		return nil
	})
	if !errors.Is(err, syscall.EIO) {
		t.Errorf("got %v", err)
	}
}

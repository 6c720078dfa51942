package deltalog

import (
	"context"
	"errors"
	"iter"
)

var errNoHeader = errors.New("it has no protocol or no metaData")

// CheckpointActions yields the wanted actions of a checkpoint and its sidecars.
func (l *Log) CheckpointActions(_ context.Context, checkpoint *Checkpoint, _ Want) iter.Seq2[Action, error] {
	return func(yield func(Action, error) bool) {
		yield(Action{}, errors.New(l.URI(checkpoint.Names[0])+": checkpoints cannot be read yet"))
	}
}

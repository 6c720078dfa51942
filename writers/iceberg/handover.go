package iceberg

import (
	"context"
	"fmt"
	"maps"
	"strconv"

	"github.com/xlate-io/xlate/internal/target"
	"github.com/xlate-io/xlate/model"
)

func (w *writer) SetStage(ctx context.Context, stage target.Standing) error {
	switch {
	case stage != target.Owned && stage != target.CutOver && stage != target.Finalized:
		return fmt.Errorf("%q is no stage of a cutover", stage)
	case w.head.State == nil, w.head.Standing == target.Foreign, w.head.Standing == target.Finalized && stage != target.Finalized:
		return w.notOurs()
	case w.head.Intruded && (stage == target.Owned || w.head.Standing == target.Owned):
		return model.Refuse("keep it as an ordinary table, or save what they wrote", "someone else has committed to the target at %s", w.home)
	case w.head.Moved:
		return model.Refuse("sync it first", "the target at %s was copied or moved, and still names its old place", w.home)
	}
	m := *w.base.Metadata
	m.Properties = maps.Clone(m.Properties)
	m.Properties[stageProperty], m.Properties[gcProperty] = string(stage), strconv.FormatBool(stage == target.Finalized)
	return w.publish(ctx, &m)
}

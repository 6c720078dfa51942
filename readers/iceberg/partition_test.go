package iceberg

import (
	"math"
	"testing"

	"github.com/xlate-io/xlate/model"
)

func TestPartitionRange(t *testing.T) {
	date, instant := model.Type{Kind: model.Date}, model.Type{Kind: model.TimestampTZ}
	text, integer := model.Type{Kind: model.String}, model.Type{Kind: model.Int32}
	for _, c := range []struct {
		transform model.Transform
		width     int
		column    model.Type
		value     model.Value
		want      string
	}{
		{model.Year, 0, date, model.Int(54), "2024-01-01..2024-12-31"},
		{model.Month, 0, date, model.Int(649), "2024-02-01..2024-02-29"},
		{model.Day, 0, instant, model.Int(1), "1970-01-02 00:00:00..1970-01-02 23:59:59.999999"},
		{model.Hour, 0, model.Type{Kind: model.TimestampNanos}, model.Int(25), "1970-01-02 01:00:00..1970-01-02 01:59:59.999999999"},
		{model.Month, 0, date, model.Int(-1), "1969-11-01..1969-12-31"},
		{model.Year, 0, instant, model.Int(math.MaxInt32), "null..null"},
		{model.Truncate, 10, integer, model.Int(-10), "-10..-1"},
		{model.Truncate, 10, integer, model.Int(math.MaxInt32 - 1), "null..null"},
		{model.Truncate, 50, model.Type{Kind: model.Decimal, Precision: 4, Scale: 2}, model.Int(1050), "10.50..10.99"},
		{model.Truncate, 2, text, model.Bytes("aé"), "aé..aê"},
		{model.Truncate, 2, text, model.Bytes("é"), "é..é"},
		{model.Truncate, 1, text, model.Bytes("\U0010ffff"), "\U0010ffff..null"},
		{model.Bucket, 4, integer, model.Int(1), "null..null"},
	} {
		lower, upper := partitionRange(model.PartitionField{Transform: c.transform, Width: c.width}, c.column, c.value)
		if got := lower.Display(c.column) + ".." + upper.Display(c.column); got != c.want {
			t.Errorf("%s of %s = %v: got %s, want %s", c.transform, c.column, c.value, got, c.want)
		}
	}
}

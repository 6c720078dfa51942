package model

import "fmt"

// A Transform turns a column's value into a partition value.
type Transform string

// The transforms, with Iceberg's meanings. Year, Month, Day and Hour count from 1970, in UTC.
const (
	Identity Transform = "identity"
	Year     Transform = "year"
	Month    Transform = "month"
	Day      Transform = "day"
	Hour     Transform = "hour"
	Bucket   Transform = "bucket"
	Truncate Transform = "truncate"
)

// A PartitionField says that all rows of a file agree on a transform of one field.
type PartitionField struct {
	Field     int32     `json:"field"`
	Transform Transform `json:"transform"`
	Width     int       `json:"width,omitempty"` // of Bucket and Truncate
}

// Describe returns the partition field as people write it, such as "day(ts)".
func (p PartitionField) Describe(column string) string {
	switch p.Transform {
	case Identity:
		return column
	case Bucket, Truncate:
		return fmt.Sprintf("%s(%d, %s)", p.Transform, p.Width, column)
	}
	return fmt.Sprintf("%s(%s)", p.Transform, column)
}

// ValueType returns the type of the partition values, given the type of the field.
func (p PartitionField) ValueType(field Type) Type {
	switch p.Transform {
	case Identity, Truncate:
		return field
	case Day:
		return Type{Kind: Date}
	}
	return Type{Kind: Int32}
}

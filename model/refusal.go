package model

import (
	"errors"
	"fmt"
)

// A Refusal reports a table that cannot be translated exactly as it is now. Trying again does not
// help until the table or the options change.
type Refusal struct {
	Cause  string `json:"cause"` // names one offending file or column
	Remedy string `json:"remedy"`
}

// Refuse returns a refusal whose cause is formatted as by fmt.Sprintf.
func Refuse(remedy, format string, args ...any) error {
	return &Refusal{Cause: fmt.Sprintf(format, args...), Remedy: remedy}
}

func (r *Refusal) Error() string { return r.Cause + "; " + r.Remedy }

// Unwrap makes every refusal match errors.ErrUnsupported.
func (r *Refusal) Unwrap() error { return errors.ErrUnsupported }

package model

import (
	"encoding/hex"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// Display returns v as people write a value of type t. Timestamps are in UTC.
func (v Value) Display(t Type) string {
	const clock = "2006-01-02 15:04:05.999999999"
	if v.IsNull() {
		return "null"
	}
	switch t.Kind {
	case Boolean:
		return strconv.FormatBool(v.bits != 0)
	case Float32:
		return strconv.FormatFloat(v.Float(), 'g', -1, 32)
	case Float64:
		return strconv.FormatFloat(v.Float(), 'g', -1, 64)
	case Decimal:
		return displayDecimal(v.BigInt(), t.Scale)
	case Date:
		return time.Unix(v.bits*86400, 0).UTC().Format(time.DateOnly)
	case Time:
		return time.UnixMicro(v.bits).UTC().Format("15:04:05.999999")
	case Timestamp, TimestampTZ:
		return time.UnixMicro(v.bits).UTC().Format(clock)
	case TimestampNanos, TimestampTZNanos:
		return time.Unix(0, v.bits).UTC().Format(clock)
	case String:
		return v.text
	case UUID, Fixed, Binary:
		return hex.EncodeToString([]byte(v.text))
	}
	return strconv.FormatInt(v.bits, 10)
}

func displayDecimal(unscaled *big.Int, scale int) string {
	digits, negative := strings.CutPrefix(unscaled.String(), "-")
	if scale > 0 {
		digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
		digits = digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
	}
	if negative {
		return "-" + digits
	}
	return digits
}

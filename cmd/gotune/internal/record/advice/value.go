package advice

import (
	"encoding/json"
	"math"
)

// A Value is a number that may be unknown, as the zero Value is. A limit or a setting that is known
// to be absent or off is [None], which is infinite. In JSON these are null and "none".
type Value struct {
	number float64
	known  bool
}

// Known returns v as a Value. NaN gives the unknown one.
func Known(v float64) Value {
	if math.IsNaN(v) || math.IsInf(v, -1) {
		return Value{}
	}
	return Value{v, true}
}

// None returns the value of a limit that is known not to be set, and of GOGC=off.
func None() Value { return Known(math.Inf(1)) }

// Get returns the number, and whether it is known.
func (v Value) Get() (float64, bool) { return v.number, v.known }

// Finite returns the number, and whether it is neither unknown nor [None].
func (v Value) Finite() (float64, bool) { return v.number, v.known && v != None() }

// Or returns the number, or otherwise if it is unknown.
func (v Value) Or(otherwise float64) float64 {
	if !v.known {
		return otherwise
	}
	return v.number
}

// IsZero reports whether v is unknown.
func (v Value) IsZero() bool { return !v.known }

// MarshalJSON implements [json.Marshaler].
func (v Value) MarshalJSON() ([]byte, error) {
	switch {
	case !v.known:
		return []byte("null"), nil
	case v == None():
		return []byte(`"none"`), nil
	}
	return json.Marshal(v.number)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (v *Value) UnmarshalJSON(data []byte) error {
	switch string(data) {
	case "null":
		*v = Value{}
	case `"none"`:
		*v = None()
	default:
		v.known = true
		return json.Unmarshal(data, &v.number)
	}
	return nil
}

package gp

import "slices"

// GroupAxis returns an axis along which different values of a feature have nothing in common.
func (k *Kernel) GroupAxis(feature int) Axis {
	return Axis{Feature: feature, Length: k.Param(0.02, 0.01), Nominal: true}
}

// Separate gives each value of a feature its own copy of the terms of that shape.
func (k *Kernel) Separate(shape Shape, feature int) {
	for i := range k.terms {
		if t := &k.terms[i]; t.Shape == shape {
			t.Axes = append(slices.Clone(t.Axes), k.GroupAxis(feature))
		}
	}
}

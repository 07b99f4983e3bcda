package main

import (
	"fmt"
	"slices"

	"deg/weights"
)

// average writes the mean of a model and one that was trained on from it. That keeps most of what the later one has
// learnt, and halves what its few steps happened to disturb.
func average(earlier, later, out string) error {
	var models [2]*weights.Tuned
	for i, folder := range []string{earlier, later} {
		var err error
		if models[i], err = weights.FindTuned(folder); err != nil {
			return err
		} else if models[i] == nil {
			return fmt.Errorf("%s is not a tuned model", folder)
		}
	}
	for name, array := range models[1].Arrays {
		other := models[0].Arrays[name]
		if !slices.Equal(array.Dims, other.Dims) {
			return fmt.Errorf("%s and %s differ in the shape of %s", earlier, later, name)
		}
		for i, value := range other.Values {
			array.Values[i] = (array.Values[i] + value) / 2
		}
	}
	return models[1].Write(out)
}

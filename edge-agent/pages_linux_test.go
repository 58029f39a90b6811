package main

import (
	"reflect"
	"slices"
	"testing"
)

var writtenAtRunTime int

func TestOnlyPagesThatTheFileHoldsAreReleased(t *testing.T) {
	regions := unchangedRegions()
	released := func(pointer any) bool {
		address := reflect.ValueOf(pointer).Pointer()
		return slices.ContainsFunc(regions, func(r region) bool { return r.start <= address && address < r.end })
	}
	if code, variable, heap := released(main), released(&writtenAtRunTime), released(&regions); !code || variable || heap {
		t.Errorf("code: %v, a variable: %v, the heap: %v", code, variable, heap)
	}
}

package grep

import "slices"

// The first sampleBytes of a chunk show which words and bytes are rare in the log. That is asked again after
// sampleEvery times as many, so that sampling stays a small part of the work.
const sampleBytes, sampleEvery = 32 << 10, 256

// Costs are counted in places found. With one in every bytesPerPlace it is as cheap to match each line,
// and to look for a shape in shapeBytesPerPlace takes about as long as to judge one place.
const bytesPerPlace, shapeBytesPerPlace = 16, 512

// wordFinder finds the places where a match may be.
type wordFinder struct {
	choices []wordSet
	// chosen is the one that cost least in the last sample, or nil if all were too common.
	chosen  wordSet
	isASCII bool
	// untilSample counts down the bytes to search before the next sample.
	untilSample int

	found, inLine []int
}

// places gives the offsets at which a word may begin in data, in order.
func (f *wordFinder) places(data []byte, isUTF8 bool) (places []int, known bool) {
	if len(f.choices) == 0 {
		return nil, false
	}
	if f.untilSample <= 0 {
		f.choose(data[:min(len(data), sampleBytes)])
	}
	f.untilSample -= len(data)
	if len(f.chosen) == 0 || !isUTF8 && !f.isASCII {
		return nil, false
	}
	f.found = f.chosen.appendPlaces(f.found[:0], data)
	slices.Sort(f.found)
	return f.found, true
}

// mayBeIn says whether a decoded line has one of the words that places has looked for.
func (f *wordFinder) mayBeIn(line []byte) bool {
	f.inLine = f.chosen.appendPlaces(f.inLine[:0], line)
	return len(f.chosen) == 0 || len(f.inLine) > 0
}

func (f *wordFinder) choose(sample []byte) {
	var counts [256]int
	for _, b := range sample {
		counts[b|caseBit]++
	}
	f.chosen = nil
	least := len(sample)/bytesPerPlace + 1
	for _, set := range f.choices {
		cost := 0
		for j := range set {
			set[j].anchor(&counts)
			if set[j].shape != nil {
				cost += len(sample) / shapeBytesPerPlace
			}
		}
		f.found = set.appendPlaces(f.found[:0], sample)
		cost += len(f.found)
		if cost < least || cost == least && len(set) < len(f.chosen) {
			f.chosen = set
			least = cost
		}
	}
	f.isASCII = f.chosen.isASCII()
	f.untilSample = sampleEvery * len(sample)
}

func (s wordSet) appendPlaces(places []int, text []byte) []int {
	for _, w := range s {
		places = w.appendPlaces(places, text)
	}
	return places
}

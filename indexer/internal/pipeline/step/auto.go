package step

// Auto reads the time and the level of a log whose format it was not told.
type Auto struct{}

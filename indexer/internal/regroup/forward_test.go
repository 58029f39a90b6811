package regroup

// The bench forwards nothing. The partition's simulation tries documents that leave their topics.

func (*bench) topics(*Span) []string { return nil }

func (*bench) withdraw(string, *Home, uint64, uint64) {}

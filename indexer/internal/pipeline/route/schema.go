package route

// Schema describes the documents of one set of rules. It does not change.
type Schema struct {
	// Rules is the hash of the rules, which each index records.
	Rules string
	// Prefixes are the fixed beginnings of every index name that the rules can give.
	Prefixes []string
	// Names match those names, and tell the period of each.
	Names []NamePattern
	// Fields gives the types of the dotted names that steps add: keyword, text,
	// long, double, boolean, date, ip, geo_point, or object for free-form content.
	Fields map[string]string
}

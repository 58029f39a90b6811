package document

// A key cannot hold both an object and a value, and log content must not overwrite the fields that say
// where a document comes from. In each such clash one side gains an underscore, so that nothing is lost.

// stepAside moves what a field holds to its key plus an underscore.
func (d *Document) stepAside(f Field) {
	key, parent := d.keyAndParent(f)
	d.copy(f, d.slot(parent, d.underscored(key), d.nodes[f].kind))
	d.Remove(f)
}

// slot is the place for a value that a rule moves. Unlike one for log content, it counts against no limit.
func (d *Document) slot(parent Field, key []byte, kind Kind) Field {
	f, key := d.locate(parent, key, kind)
	if f == Root {
		return d.add(parent, key)
	}
	return f
}

// locate gives the member that takes a value of the kind, or else Root and the key under which to add one.
func (d *Document) locate(parent Field, key []byte, kind Kind) (Field, []byte) {
	for ; ; key = d.underscored(key) {
		if parent == Root && isMetadata(key) {
			continue
		}
		if f := d.find(parent, key); f == Root || d.accepts(f, kind) {
			return f, key
		}
	}
}

func (d *Document) underscored(key []byte) []byte {
	return d.Keep(append(append(d.Buffer(), key...), '_'))
}

func (d *Document) accepts(f Field, kind Kind) bool {
	if f < baseFields {
		role := base[f].role
		return (role == object && kind == Object) || (role == scalar && kind < Array)
	}
	was := d.nodes[f].kind
	return was == None || (was == Object) == (kind == Object)
}

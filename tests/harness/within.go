package harness

// Within gives a rig for reading only the indices named $PREFIX-name-*, with Count, Scan, Verify and the like.
func (r *Rig) Within(name string) *Rig {
	return &Rig{Servers: r.Servers, T: r.T, Dir: r.Dir, Topic: r.Topic, Group: r.Group, Prefix: r.Prefix + "-" + name, Patience: r.Patience}
}

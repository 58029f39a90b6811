package pipeline

// KeepingAll gives the same rules without keep, drop and drop steps. The filters are taken out of the compiled
// pipelines and not of the config, where they decide whether auto is implied. So every event has the same
// bounds and id as under s, and one that s keeps has the same document. The hash stays the same too.
func (s *Set) KeepingAll(o Options) (*Set, error) {
	all, err := Restore(s.text, o)
	if err != nil {
		return nil, err
	}
	for _, p := range all.pipelines {
		p.beforeSteps, p.afterSteps = filters{}, filters{}
		p.steps.KeepAll()
	}
	return all, nil
}

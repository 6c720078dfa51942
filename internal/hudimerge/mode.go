package hudimerge

// foldTombstone applies an entry of a delete block to a key's log records, under a merge mode.
func (r *rules) foldTombstone(old, tombstone *record) *record {
	if r.eventTime && (old.unconditional() || outlives(old, tombstone)) {
		return old
	}
	return tombstone
}

// outlives reports whether a log record is too new for a later delete. A delete whose ordering
// value is of another Java class always wins.
func outlives(old, tombstone *record) bool {
	order, err := old.rank.compare(tombstone.rank)
	return err == nil && order > 0 && !tombstone.unconditional()
}

// byMode combines two versions under a merge mode. The one that loses may still fill the gaps of
// the one that wins.
func (r *rules) byMode(old, next *record) (*record, error) {
	winner, loser := next, old
	if r.eventTime && !old.unconditional() && !next.unconditional() {
		order, err := old.rank.compare(next.rank)
		if err != nil {
			return nil, err
		}
		if order > 0 {
			winner, loser = old, next
		}
	}
	switch {
	case winner.deleted || loser.deleted:
		return winner, nil
	case next.afterPartial: // from its first partial block on, a slice ignores the partial update mode
		return complete(winner, loser), nil
	}
	return r.fill(winner, loser)
}

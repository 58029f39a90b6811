package journal

import "slices"

// rewritten says that the first entry of a file is a second try at the last entry of the file before it.
// If a file fills up while journald indexes an entry that it has stored, it rotates and stores the entry again.
// A line that was really printed twice looks the same, but for one thing: each of its fields lists the first.
func (c *cursor) rewritten(e *entry, f *file, all []file) bool {
	at := slices.IndexFunc(all, func(before file) bool {
		return before.Sequence == f.Sequence && before.TailSeqnum+1 == e.seqnum && before.TailMonotonic == e.monotonic
	})
	if at < 0 {
		return false
	}
	before := &all[at]
	handle, err := before.open()
	if err != nil {
		return false
	}
	defer handle.Close()
	objects, offset := objectsOf(before, handle), c.positions[before.File.short()].offset
	last, err := objects.get(make([]byte, 32<<10), offset, typeEntry, entryItems)
	if err != nil || last.number(entrySeqnum) != before.TailSeqnum || last.number(entryHash) != e.hash {
		return false
	}
	for items := last[entryItems:]; len(items) >= objects.entryItemSize; items = items[objects.entryItemSize:] {
		if listed, err := objects.lastEntryWith(objects.offset(items)); err == nil && listed != offset {
			return true
		}
	}
	return false
}

// lastEntryWith gives the offset of the last entry that a data object lists, or 0 if it lists none.
func (o *objects) lastEntryWith(data uint64) (uint64, error) {
	buffer := make([]byte, dataPayload)
	field, err := o.get(buffer, data, typeData, dataPayload)
	if err != nil {
		return 0, err
	}
	if field.number(dataEntries) < 2 {
		return field.number(dataFirstEntry), nil
	}
	at, index, itemSize := field.number(dataMoreEntries), field.number(dataEntries)-2, uint64(o.offsetSize)
	for {
		array, err := o.get(buffer, at, typeArray, arrayItems)
		if err != nil {
			return 0, err
		}
		items := (array.size() - arrayItems) / itemSize
		if index < items {
			item, err := o.read(buffer[:itemSize], at+arrayItems+index*itemSize, o.offsetSize)
			if err != nil {
				return 0, err
			}
			return o.offset(item), nil
		}
		if array.number(arrayNext) <= at {
			return 0, errCorrupt
		}
		at, index = array.number(arrayNext), index-items
	}
}

package follow

import (
	"cmp"
	"unique"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/checkpointpb"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// record is what is stored of a stream, in a fraction of the memory of its messages. checkpoint.proto explains each field.
type record struct {
	Key             uint64
	ID              chunk.StreamID
	Partition       int32
	Topic, Encoding string
	Predecessor     *ship.Predecessor
	Pod             *chunkpb.Pod

	Path, Home, Location string

	File                     identity.ID
	Folder                   uint64
	Birth, FirstModTime      int64
	Head, FirstLine, Spooled content.Mark
	Naming                   *naming

	Guest                   uint32
	Doubt                   doubt
	Archive, Copy, Old, Own bool
	Superseded, Departed    bool

	progress
}

// progress is the part of a record that changes with every chunk.
type progress struct {
	identity.Stamp
	Length              int64
	Acked, Sent, Seen   content.Mark
	Shipped             content.Checksum
	Skipped, PartialEnd int64
	Missing             int64
	Ended, Drained      bool
}

func decodeRecord(stored *checkpointpb.Record) record {
	s, f, p := stored.Stream, stored.Stream.File, stored.Progress
	r := record{
		Key: stored.Key, Partition: s.Partition, Topic: unique.Make(s.Topic).Value(), Encoding: unique.Make(s.Encoding).Value(),
		Path: string(s.Path), File: identity.ID{Device: f.Device, Inode: f.Inode}, Folder: f.Folder, Birth: f.Birth, FirstModTime: f.FirstModTime,
		Head: decodeMark(f.Head), Spooled: decodeMark(f.Spooled), Guest: f.Guest, Archive: f.Archive, Copy: f.Copy, Old: f.Old, Own: f.Own,
		Size: p.GetFile().GetSize(), ModTime: p.GetFile().GetModTime(),
		Length: p.GetLength(), Acked: decodeMark(p.GetAcked()), Sent: decodeMark(p.GetSent()), Seen: decodeMark(p.GetFile().GetSeen()),
		Skipped: p.GetSkipped(), PartialEnd: p.GetPartialEnd(), Missing: p.GetFile().GetMissing(), Ended: p.GetEnded(), Drained: p.GetDrained(),
	}
	copy(r.ID[:], s.Id)
	r.Superseded = s.Superseded
	r.Pod = decodePod(s.Pod)
	if before := s.Predecessor; before != nil {
		r.Predecessor = &ship.Predecessor{End: before.End}
		copy(r.Predecessor.Stream[:], before.Stream)
	}
	if shipped := p.GetFile().GetShipped(); shipped != nil {
		r.Shipped = content.Checksum{Start: shipped.Start, End: r.Sent.End, Sum: shipped.Sum}
		copy(r.Shipped.Rungs[:], shipped.Rungs)
	}
	r.Naming = decodeNaming(f)
	r.Doubt = doubt(f.Doubt)
	r.FirstLine = decodeMark(f.FirstLine)
	r.Departed = f.Departed
	r.Home = cmp.Or(string(f.Home), r.Path)
	r.Location = cmp.Or(string(f.Location), r.Home)
	return r
}

func decodeMark(m *checkpointpb.Mark) content.Mark {
	return content.Mark{End: m.GetEnd(), Len: m.GetLen(), Sum: m.GetSum()}
}

// encoder makes messages without allocating. Each is valid until the next is made.
type encoder struct {
	record       checkpointpb.Record
	stream       checkpointpb.Stream
	file         checkpointpb.File
	progress     checkpointpb.Progress
	fileProgress checkpointpb.FileProgress
	shipped      checkpointpb.Checksum

	head, firstLine, spooled, acked, sent, seen checkpointpb.Mark
}

func (e *encoder) encode(r *record, level saveLevel) *checkpointpb.Record {
	e.record = checkpointpb.Record{Key: r.Key, Forget: level == saveNothing}
	if level == saveNothing {
		return &e.record
	}
	e.fileProgress = checkpointpb.FileProgress{Size: r.Size, ModTime: r.ModTime, Seen: encodeMark(&e.seen, r.Seen), Missing: r.Missing}
	if r.hasChecksum() && r.Sent.End > 0 {
		e.shipped = checkpointpb.Checksum{Start: r.Shipped.Start, Sum: r.Shipped.Sum, Rungs: r.Shipped.Reached()}
		e.fileProgress.Shipped = &e.shipped
	}
	e.progress = checkpointpb.Progress{
		Length: r.Length, Acked: encodeMark(&e.acked, r.Acked), Sent: encodeMark(&e.sent, r.Sent),
		Skipped: r.Skipped, PartialEnd: r.PartialEnd, Ended: r.Ended, Drained: r.Drained, File: &e.fileProgress,
	}
	e.record.Progress = &e.progress
	if level == saveProgress {
		return &e.record
	}
	e.file = checkpointpb.File{
		Home: encodePath(e.file.Home, r.Home, r.Path), Location: encodePath(e.file.Location, r.Location, r.Home),
		Device: r.File.Device, Inode: r.File.Inode, Birth: r.Birth, Folder: r.Folder, FirstModTime: r.FirstModTime,
		Head: encodeMark(&e.head, r.Head), Spooled: encodeMark(&e.spooled, r.Spooled),
		Guest: r.Guest, Archive: r.Archive, Copy: r.Copy, Old: r.Old, Own: r.Own, Doubt: uint32(r.Doubt),
		FirstLine: encodeMark(&e.firstLine, r.FirstLine), Departed: r.Departed,
	}
	r.Naming.encode(&e.file)
	e.stream = checkpointpb.Stream{
		Id: r.ID[:], Partition: r.Partition, Topic: r.Topic, Encoding: r.Encoding, Path: encodePath(e.stream.Path, r.Path, ""), File: &e.file,
		Superseded: r.Superseded, Pod: encodePod(e.stream.Pod, r.Pod),
	}
	if before := r.Predecessor; before != nil {
		e.stream.Predecessor = &checkpointpb.Predecessor{Stream: before.Stream[:], End: before.End}
	}
	e.record.Stream = &e.stream
	return &e.record
}

func encodeMark(to *checkpointpb.Mark, m content.Mark) *checkpointpb.Mark {
	if m == (content.Mark{}) {
		return nil
	}
	*to = checkpointpb.Mark{End: m.End, Len: m.Len, Sum: m.Sum}
	return to
}

// encodePath leaves out a path that equals the usual one.
func encodePath(buffer []byte, path, usual string) []byte {
	if path == usual {
		return buffer[:0]
	}
	return append(buffer[:0], path...)
}

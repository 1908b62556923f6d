package manifest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
)

// Builder makes the manifests and the list of one new snapshot, in its workspace.
type Builder struct {
	// NarrowsBounds keeps the partitions of files that are left out from showing in a rewritten manifest's bounds.
	NarrowsBounds bool
	// Mark goes into the names of the new files.
	Mark string

	workspace *Workspace
	folder    string
	version   int
	snapshot  *metadata.Snapshot
	nextRowID int64
	list      List
}

// NewBuilder starts a snapshot that has its id, parent and sequence number. Rows without ids get
// theirs from nextRowID on.
func (w *Workspace) NewBuilder(folder string, version int, snapshot *metadata.Snapshot, nextRowID int64) *Builder {
	return &Builder{workspace: w, folder: folder, version: version, snapshot: snapshot, nextRowID: nextRowID}
}

func (b *Builder) newName() string { return uuid.NewString() + b.Mark }

// Keep lists manifests of the parent as they are.
func (b *Builder) Keep(list ...*Manifest) {
	for _, m := range list {
		if !m.IsEmpty() {
			b.append(*m, m.AddedRows+m.ExistingRows)
		}
	}
}

func (b *Builder) append(m Manifest, rowsWithoutID int64) {
	if b.version >= 3 && !m.HoldsDeletes() && m.FirstRowID == nil {
		m.FirstRowID = new(b.nextRowID)
		b.nextRowID += rowsWithoutID
	}
	b.list = append(b.list, &m)
}

func (b *Builder) newManifest(specID, content int32) Manifest {
	return Manifest{
		Path: fmt.Sprintf("%s/%s-m0.avro", b.folder, b.newName()), Content: content,
		Sequence: b.snapshot.SequenceNumber, MinSequence: b.snapshot.SequenceNumber, SnapshotID: b.snapshot.ID,
		SpecID: specID,
	}
}

// Rewrite lists a new manifest that has some of m's live files. For each, choose returns the entry to
// write, with its sequence numbers and row id, and its status; or nil to leave it out.
//
// A manifest is never listed again under another sequence number, because clients cache manifests by
// path along with what their entries inherited.
func (b *Builder) Rewrite(ctx context.Context, m *Manifest, choose func(*Entry) (*Entry, Status)) error {
	entries, err := b.workspace.Entries(ctx, List{m})
	if err != nil {
		return err
	}
	out := b.newManifest(m.SpecID, m.Content)
	out.Partitions = m.Partitions // bounds hold for any part of a manifest
	edits := map[int]edit{}
	var rowsWithoutID int64
	for _, entry := range entries {
		written, status := choose(entry)
		if written == nil {
			continue
		}
		edits[entry.position] = edit{written, status}
		out.count(written, status)
		if status != Deleted && written.FirstRowID == NoRowID {
			rowsWithoutID += written.Rows
		}
	}
	if len(edits) == 0 {
		return nil
	}
	upgrade := func(l layout) { l.upgrade(b.version, m.HoldsDeletes()) }
	err = b.workspace.open(ctx, m.Path, upgrade, func(in source) error { return b.copyEntries(&out, in, edits) })
	if err == nil {
		b.append(out, rowsWithoutID)
	}
	return err
}

type edit struct {
	*Entry
	status Status
}

func (m *Manifest) count(entry *Entry, status Status) {
	switch status {
	case Added:
		m.AddedFiles, m.AddedRows = m.AddedFiles+1, m.AddedRows+entry.Rows
	case Existing:
		m.ExistingFiles, m.ExistingRows = m.ExistingFiles+1, m.ExistingRows+entry.Rows
	case Deleted:
		m.DeletedFiles, m.DeletedRows = m.DeletedFiles+1, m.DeletedRows+entry.Rows
		return
	}
	m.MinSequence = min(m.MinSequence, entry.Sequence)
}

func (b *Builder) copyEntries(m *Manifest, in source, edits map[int]edit) error {
	var tuples []record
	err := b.write(m, in.layout, in.Metadata(), func(encode func(any) error) error {
		return in.each(func(position int, raw, file record) error {
			edit, ok := edits[position]
			if !ok {
				return nil
			}
			if tuple, _ := file["partition"].(record); b.NarrowsBounds {
				tuples = append(tuples, tuple)
			}
			b.stamp(raw, file, edit)
			return encode(raw)
		})
	})
	if b.NarrowsBounds {
		m.Partitions = narrowBounds(m.Partitions, in.fieldsInSpecOrder(), tuples)
	}
	return err
}

// write puts the manifest that m stands for into the workspace.
func (b *Builder) write(m *Manifest, l layout, header map[string][]byte, entries records) error {
	schemaText, err := json.Marshal(l)
	if err != nil {
		return err
	}
	schema, err := l.rawSchema()
	if err != nil {
		return err
	}
	header = maps.Clone(header)
	maps.DeleteFunc(header, func(key string, _ []byte) bool { return strings.HasPrefix(key, "avro.") })
	header["format-version"], header["partition-spec-id"] = number(b.version), number(m.SpecID)
	if b.version >= 2 && !m.HoldsDeletes() {
		header["content"] = []byte("data")
	}
	data, err := encodeFile(schema, string(schemaText), header, entries)
	if err == nil {
		m.Length = int64(len(data))
		b.workspace.unwritten[m.Path] = data
	}
	return err
}

// stamp writes out all that an entry could inherit, except a row id that it is yet to get.
func (b *Builder) stamp(raw, file record, e edit) {
	raw["status"], raw["snapshot_id"] = int32(e.status), e.SnapshotID
	if e.status != Existing {
		raw["snapshot_id"] = b.snapshot.ID
	}
	if b.version >= 2 {
		raw["sequence_number"], raw["file_sequence_number"] = e.Sequence, e.FileSequence
	}
	if e.status == Added && b.version >= 2 {
		raw["file_sequence_number"] = b.snapshot.SequenceNumber
	}
	if _, has := file["first_row_id"]; has {
		file["first_row_id"] = e.FirstRowID
		if e.FirstRowID == NoRowID {
			file["first_row_id"] = nil
		}
	}
}

// Finish completes the snapshot with its manifest list and, in format 3, its range of row ids, which
// starts at firstRowID.
func (b *Builder) Finish(firstRowID int64) error {
	if b.version >= 3 {
		b.snapshot.FirstRowID, b.snapshot.AddedRows = &firstRowID, new(b.nextRowID-firstRowID)
	}
	data, err := encodeList(b.list, b.version, b.snapshot)
	if err != nil {
		return err
	}
	location := fmt.Sprintf("%s/snap-%d-1-%s.avro", b.folder, b.snapshot.ID, b.newName())
	b.snapshot.ManifestList = location
	b.workspace.unwritten[location] = data
	b.workspace.remember(location, b.list)
	return nil
}

// CopySnapshot returns a snapshot of the same data files that shares no manifest or list with the original.
// copyOf says where each copy belongs. Those that are there already are not written again.
func (w *Workspace) CopySnapshot(
	ctx context.Context, snapshot *metadata.Snapshot, formatVersion int, copyOf func(location string) string,
) (*metadata.Snapshot, error) {
	list, err := w.List(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	copies := make(List, len(list))
	group, inner := parallel.New(ctx, parallelFiles)
	for i, m := range list {
		copies[i] = new(*m)
		copies[i].Path = copyOf(m.Path)
		group.Go(func() error {
			return w.writeIfMissing(inner, copies[i].Path, func() ([]byte, error) { return w.read(inner, m.Path) })
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	copied := *snapshot
	copied.Manifests = nil
	if snapshot.ManifestList == "" {
		for _, m := range copies {
			copied.Manifests = append(copied.Manifests, m.Path)
		}
		return &copied, nil
	}
	copied.ManifestList = copyOf(snapshot.ManifestList)
	encode := func() ([]byte, error) { return encodeList(copies, formatVersion, snapshot) }
	return &copied, w.writeIfMissing(ctx, copied.ManifestList, encode)
}

func (w *Workspace) writeIfMissing(ctx context.Context, location string, content func() ([]byte, error)) error {
	isPresent, err := w.storage.Exists(ctx, location)
	if isPresent || err != nil {
		return err
	}
	data, err := content()
	if err != nil {
		return err
	}
	if err := w.storage.WriteAtomically(ctx, location, data); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

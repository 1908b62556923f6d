package deltalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/catalog/rows/childprocess"
	"github.com/tarn-catalog/tarn/storage/files"
)

const (
	maxCommitBytes = 1 << 30
	// readAhead is how many commits are fetched at once.
	readAhead        = 16
	maxReaderVersion = 3
)

// readerFeatures are those that leave the meaning of the log as this package knows it.
var readerFeatures = []string{
	"columnMapping", "deletionVectors", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck",
	"typeWidening", "typeWidening-preview", "variantType", "variantType-preview", "variantShredding",
	"variantShredding-preview",
}

// State is a table at one version.
type State struct {
	Version  int64
	Protocol *Protocol
	Metadata *Metadata
	// Files are the live ones. Their keys mean nothing else.
	Files map[string]*File
	// tombstones are the removed files, which VACUUM spares for a while.
	tombstones map[string]*File
	txns       map[string]*txn
	domains    map[string]*domain
	// commitTime is this version's in-commit timestamp, if the table has them.
	commitTime int64
}

func newState() *State {
	return &State{
		Files: map[string]*File{}, tombstones: map[string]*File{},
		txns: map[string]*txn{}, domains: map[string]*domain{},
	}
}

// Read returns the newest version of a log.
func Read(ctx context.Context, storage *files.Store, log Log) (*State, error) {
	names, err := log.Segment()
	if err != nil {
		return nil, err
	}
	s := newState()
	s.Version = log.Newest(Commit)
	first := slices.IndexFunc(names, IsCommit)
	if first < 0 {
		first = len(names)
	}
	if err := s.readCheckpoint(ctx, storage, log, names[:first]); err != nil {
		return nil, err
	}
	if err := eachCommit(ctx, storage, log, names[first:], s.apply); err != nil {
		return nil, err
	}
	if err := s.check(); err != nil || !s.Metadata.isSet(commitTimes) {
		return s, err
	}
	// No checkpoint holds it.
	return s, eachCommit(ctx, storage, log, []string{CommitName(s.Version)}, s.takeCommitTime)
}

func (s *State) takeCommitTime(actions []action) {
	for _, a := range actions {
		var info struct{ InCommitTimestamp int64 }
		_ = json.Unmarshal(a.Info, &info) // what cannot be read says nothing
		s.commitTime = max(s.commitTime, info.InCommitTimestamp)
	}
}

func (s *State) check() error {
	switch {
	case s.Protocol == nil || s.Metadata == nil:
		return unreadable("it has no protocol, or no metadata")
	case s.Protocol.MinReader > maxReaderVersion:
		return unreadable("it needs a reader of version %d", s.Protocol.MinReader)
	}
	for _, feature := range s.Protocol.Features() {
		if !slices.Contains(readerFeatures, feature) {
			return unreadable("it has the feature %.100q, which Tarn does not know, so the table can only be shared",
				feature)
		}
	}
	return nil
}

// Features returns those that a reader must know.
func (p *Protocol) Features() []string {
	if p.ReaderFeatures == nil {
		return nil
	}
	return *p.ReaderFeatures
}

// apply takes the actions of one commit, among which there is no order.
func (s *State) apply(actions []action) {
	for _, a := range actions {
		if a.Remove != nil {
			delete(s.Files, a.Remove.key())
			s.tombstones[a.Remove.key()] = a.Remove
		}
	}
	for _, a := range actions {
		switch {
		case a.Add != nil:
			s.Files[a.Add.key()] = a.Add
			delete(s.tombstones, a.Add.key())
		case a.Metadata != nil:
			s.Metadata = a.Metadata
		case a.Protocol != nil:
			s.Protocol = a.Protocol
		case a.Txn != nil:
			s.txns[a.Txn.App] = a.Txn
		case a.Domain != nil && a.Domain.Removed:
			delete(s.domains, a.Domain.Name)
		case a.Domain != nil:
			s.domains[a.Domain.Name] = a.Domain
		}
	}
}

func (s *State) readCheckpoint(ctx context.Context, storage *files.Store, log Log, names []string) error {
	reader := childprocess.New[string, bool](ctx, childName, storage)
	defer reader.Close()
	for names = slices.Clone(names); len(names) > 0; names = names[1:] {
		name := names[0]
		take := func(text []byte) error {
			actions, err := parse(name, text)
			for _, a := range actions {
				if a.Sidecar != nil && !strings.HasPrefix(name, sidecarFolder) {
					sidecar, _ := a.Sidecar.Name()
					names = append(names, sidecarFolder+path.Base(sidecar))
				}
			}
			// A checkpoint's removals are tombstones, of files that it does not add.
			for _, a := range actions {
				if a.Remove != nil && s.Files[a.Remove.key()] == nil {
					s.tombstones[a.Remove.key()] = a.Remove
				}
			}
			s.apply(slices.DeleteFunc(actions, func(a action) bool { return a.Remove != nil }))
			return err
		}
		var err error
		switch {
		case log[name] == "":
			err = unreadable("it lacks %s", name)
		case strings.HasSuffix(name, ".json"):
			var text []byte
			text, err = storage.Read(ctx, log[name], maxCommitBytes)
			if err == nil {
				err = take(text)
			}
		default:
			_, err = reader.Run(ctx, log[name], take)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// eachCommit visits commits in the order given.
func eachCommit(ctx context.Context, storage *files.Store, log Log, names []string, visit func([]action)) error {
	for batch := range slices.Chunk(names, readAhead) {
		commits := make([][]action, len(batch))
		err := parallel.For(ctx, readAhead, len(batch), func(ctx context.Context, i int) error {
			text, err := storage.Read(ctx, log[batch[i]], maxCommitBytes)
			if err == nil {
				commits[i], err = parse(batch[i], text)
			}
			return err
		})
		if err != nil {
			return err
		}
		for _, actions := range commits {
			visit(actions)
		}
	}
	return nil
}

func parse(name string, text []byte) (actions []action, err error) {
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		var next action
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			return actions, nil
		} else if err != nil {
			return nil, unreadable("%s is damaged: %v", name, err)
		}
		actions = append(actions, next)
	}
}

// Written is what some commits have brought.
type Written struct {
	// Names are the files in the table's directory that they add.
	Names []string
	// Absolute is one of the files that they add by an absolute path, or "".
	Absolute string
	// OnlyAppends means that they neither read nor remove a row, and leave the definition alone.
	OnlyAppends bool
	added       *State
}

// ReadWritten reads the named commits of a log.
func ReadWritten(ctx context.Context, storage *files.Store, log Log, commits []string) (*Written, error) {
	w := &Written{OnlyAppends: true, added: newState()}
	return w, eachCommit(ctx, storage, log, slices.Sorted(slices.Values(commits)), func(actions []action) {
		for _, a := range actions {
			for _, file := range []*File{a.Add, a.Change} {
				if file != nil {
					w.Names = append(w.Names, file.Names()...)
					w.Absolute = max(w.Absolute, file.Absolute())
				}
			}
			isAppend := a.Remove == nil && a.Metadata == nil && a.Protocol == nil && a.Domain == nil
			w.OnlyAppends = w.OnlyAppends && isAppend
		}
		adds := slices.ContainsFunc(actions, func(a action) bool { return a.Add != nil })
		if adds && slices.ContainsFunc(actions, action.hasRead) {
			w.OnlyAppends = false
		}
		if w.OnlyAppends {
			w.added.apply(actions)
		}
	})
}

// Names returns the files in the table's directory that this version reads.
func (s *State) Names() (names []string) {
	for _, file := range s.Files {
		names = append(names, file.Names()...)
	}
	return names
}

// Absolute returns one of the files that this version reads by an absolute path, always the same, or "".
func (s *State) Absolute() (location string) {
	for _, file := range s.Files {
		location = max(location, file.Absolute())
	}
	return location
}

// HintedVersion reads the version out of a LastCheckpoint.
func HintedVersion(text []byte) (version int64, ok bool) {
	var hint struct{ Version *int64 }
	if err := json.Unmarshal(text, &hint); err != nil || hint.Version == nil {
		return NoVersion, false
	}
	return *hint.Version, true
}

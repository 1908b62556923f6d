package deltalog

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"path"
	"strings"
	"unicode"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/storage/files"
)

// A recorded log names every file by its path in the table's directory. A linked directory lacks the files that it has
// inherited, so its log names those by where they are stored. This file translates between the two.

// Links has the locations of the files that a directory lacks, by their names.
type Links map[string]string

// Link returns a recorded commit as a linked directory is to have it.
func (l Links) Link(name string, commit []byte) ([]byte, error) {
	return respellCommit(name, commit, l.link)
}

// LinkState changes a recorded state to what a linked directory is to have.
func (l Links) LinkState(s *State) error { return s.respell(l.link) }

func (l Links) link(f *File) (isChanged bool) {
	if name, isRelative := f.Name(); isRelative && l[name] != "" {
		f.Path, isChanged = uriOf(l[name]), true
	}
	if location := l[f.DeletionVector.name()]; location != "" {
		f.DeletionVector.StorageType, f.DeletionVector.Where, isChanged = "p", uriOf(location), true
	}
	return isChanged
}

// uriOf escapes no more than it must, as Trino does when it spells a location again to remove it.
func uriOf(location string) string {
	scheme, rest, _ := strings.Cut(location, "://")
	host, below, _ := strings.Cut(rest, "/")
	return scheme + "://" + host + escape("/"+below)
}

func escape(name string) string {
	const asTheyAre = "/!$&'()*+,;=@-._~"
	var escaped strings.Builder
	for _, r := range name {
		if strings.ContainsRune(asTheyAre, r) || r > 0xa0 && !unicode.IsSpace(r) { // Java takes no space of any kind
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(url.PathEscape(string(r)))
		}
	}
	return escaped.String()
}

// Unlinker takes the links out of what engines have written to a linked directory.
type Unlinker struct {
	// names has those of the Links, by their locations.
	names map[string]string
	// paths has the spelling of each name in the recorded log. Engines pair a removal with its file by that text.
	paths map[string]string
}

// NewUnlinker is for the commits that follow a recorded state, in their order.
func NewUnlinker(links Links, recorded *State) *Unlinker {
	u := &Unlinker{names: make(map[string]string, len(links)), paths: make(map[string]string, len(recorded.Files))}
	for name, location := range links {
		u.names[files.Standard(location)] = name
	}
	for _, file := range recorded.Files {
		name, _ := file.Name()
		u.paths[name] = file.Path
	}
	return u
}

// Unlink returns an engine's commit as it is to be recorded.
func (u *Unlinker) Unlink(name string, commit []byte) ([]byte, error) {
	return respellCommit(name, commit, u.unlink)
}

// UnlinkState changes a linked directory's state to what is to be recorded.
func (u *Unlinker) UnlinkState(s *State) error { return s.respell(u.unlink) }

func (u *Unlinker) unlink(f *File) (isChanged bool) {
	if name := u.nameOf(f.Path); name != "" {
		if u.paths[name] == "" {
			u.paths[name] = strings.ReplaceAll(escape(name), ":", "%3A") // or it could pass for a scheme
		}
		f.Path, isChanged = u.paths[name], true
	}
	if v := f.DeletionVector; v != nil && v.StorageType == "p" {
		folder, base := path.Split(u.nameOf(v.Where))
		text := strings.TrimSuffix(strings.TrimPrefix(base, vectorPrefix), vectorSuffix)
		if id, err := uuid.Parse(text); err == nil {
			v.StorageType, v.Where, isChanged = "u", strings.TrimSuffix(folder, "/")+encodeUUID(id), true
		}
	}
	return isChanged
}

// nameOf returns "" for a URI that is no link.
func (u *Unlinker) nameOf(uri string) string {
	location, isRelative := (&File{Path: uri}).Name()
	if isRelative {
		return ""
	}
	return u.names[files.Standard(location)]
}

// encodeUUID is the inverse of decodeZ85.
func encodeUUID(id uuid.UUID) string {
	text := make([]byte, encodedUUID)
	for group := range encodedUUID / 5 {
		value := binary.BigEndian.Uint32(id[4*group:])
		for digit := 4; digit >= 0; digit-- {
			text[5*group+digit] = z85Digits[value%85]
			value /= 85
		}
	}
	return string(text)
}

// respell reports whether it has changed the file's Path or DeletionVector.
type respell func(*File) bool

// apply keeps the file's text in step.
func (change respell) apply(f *File) (isChanged bool, err error) {
	if !change(f) {
		return false, nil
	}
	changes := map[string]any{"path": f.Path}
	if f.DeletionVector != nil {
		changes["deletionVector"] = f.DeletionVector
	}
	f.raw, err = withFields(f.raw, changes)
	return true, err
}

// withFields returns a JSON object with some fields set.
func withFields(object []byte, changes map[string]any) ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(object, &fields); err != nil {
		return nil, err
	}
	for name, value := range fields {
		if _, isChanged := changes[name]; !isChanged {
			changes[name] = value
		}
	}
	return json.Marshal(changes)
}

func (s *State) respell(change respell) error {
	for _, all := range []*map[string]*File{&s.Files, &s.tombstones} {
		respelled := make(map[string]*File, len(*all))
		for _, file := range *all {
			if _, err := change.apply(file); err != nil {
				return err
			}
			respelled[file.key()] = file
		}
		*all = respelled
	}
	return nil
}

func respellCommit(name string, commit []byte, change respell) ([]byte, error) {
	return editCommit(name, commit, func(line []byte, a action) ([]byte, error) {
		for kind, file := range map[string]*File{"add": a.Add, "remove": a.Remove, "cdc": a.Change} {
			if file == nil {
				continue
			}
			if isChanged, err := change.apply(file); !isChanged || err != nil {
				return line, err
			}
			return json.Marshal(map[string]any{kind: file.raw})
		}
		return line, nil
	})
}

// editCommit returns a commit with what edit makes of each line.
func editCommit(name string, commit []byte, edit func(line []byte, a action) ([]byte, error)) ([]byte, error) {
	var edited bytes.Buffer
	for decoder := json.NewDecoder(bytes.NewReader(commit)); ; {
		var line json.RawMessage
		var a action
		err := decoder.Decode(&line)
		if errors.Is(err, io.EOF) {
			return edited.Bytes(), nil
		}
		if err == nil {
			err = json.Unmarshal(line, &a)
		}
		if err == nil {
			line, err = edit(line, a)
		}
		if err != nil {
			return nil, unreadable("%s is damaged: %v", name, err)
		}
		edited.Write(line)
		edited.WriteByte('\n')
	}
}

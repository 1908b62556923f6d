// Package fileset holds very many locations of files in little memory. It may import storage.
package fileset

import (
	"crypto/sha256"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tarn-catalog/tarn/storage/files"
)

const maxLinks = 40 // as in Linux

// Key stands for a text, in 16 bytes.
type Key [16]byte

// KeyOf returns a text's key. Stored keys depend on it.
func KeyOf(text string) Key {
	sum := sha256.Sum256([]byte(text))
	return Key(sum[:16])
}

// Keys is a set that is safe for concurrent use.
type Keys struct {
	mu  sync.RWMutex
	all map[Key]struct{}
}

// Add reports whether the key is new.
func (k *Keys) Add(key Key) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.all == nil {
		k.all = map[Key]struct{}{}
	}
	before := len(k.all)
	k.all[key] = struct{}{}
	return len(k.all) > before
}

// Has reports whether the key was added.
func (k *Keys) Has(key Key) bool {
	k.mu.RLock()
	defer k.mu.RUnlock()
	_, has := k.all[key]
	return has
}

// Locations is a set of locations, under any spelling that some engine could mean the same file by. It errs
// towards having one.
type Locations struct {
	keys Keys
	// real holds local folders without their symbolic links.
	real sync.Map
}

// Add reports whether the location is well-formed.
func (p *Locations) Add(location string) bool {
	text, ok := p.canonical(location)
	if ok {
		p.keys.Add(KeyOf(text))
	}
	if unescaped, err := url.PathUnescape(location); err == nil && unescaped != location {
		if text, ok := p.canonical(unescaped); ok {
			p.keys.Add(KeyOf(text))
		}
	}
	return ok
}

// AddWithTarget is Add for a file that may be a symbolic link, and adds what it leads to too.
func (p *Locations) AddWithTarget(location string) bool {
	if text, ok := files.Canonical(location); ok && files.IsLocal(location) {
		for range maxLinks {
			target, err := os.Readlink(text)
			if err != nil {
				break
			}
			if !filepath.IsAbs(target) {
				target = filepath.Join(p.realFolder(filepath.Dir(text)), target)
			}
			text = target
			p.Add(text)
		}
	}
	return p.Add(location)
}

// Has reports whether the location was added.
func (p *Locations) Has(location string) bool {
	text, ok := p.canonical(location)
	return ok && p.keys.Has(KeyOf(text))
}

// KeyOf returns a key that the spellings of a location share, and reports whether it is well-formed.
func (p *Locations) KeyOf(location string) (Key, bool) {
	text, ok := p.canonical(location)
	return KeyOf(text), ok
}

// Covers reports whether the location, or a folder above it, was added.
func (p *Locations) Covers(location string) bool {
	text, ok := p.canonical(location)
	for end := len(text); ok && end >= 0; end = strings.LastIndexByte(text[:end], '/') {
		if p.keys.Has(KeyOf(text[:end])) {
			return true
		}
	}
	return false
}

// AddFolder is Add for a folder, which may itself be a symbolic link.
func (p *Locations) AddFolder(location string) {
	text, ok := files.Canonical(location)
	if p.Add(location) && ok && files.IsLocal(location) {
		p.keys.Add(KeyOf(strings.ToLower(p.realFolder(text))))
	}
}

func (p *Locations) canonical(location string) (string, bool) {
	text, ok := files.Canonical(location)
	if end := strings.LastIndexByte(text, '/'); ok && end > 0 && text[0] == '/' {
		text = p.realFolder(text[:end]) + text[end:]
	}
	return strings.ToLower(text), ok // some disks ignore case
}

func (p *Locations) realFolder(folder string) string {
	if known, ok := p.real.Load(folder); ok {
		return known.(string)
	}
	resolved, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return folder
	}
	p.real.Store(strings.Clone(folder), resolved)
	return resolved
}

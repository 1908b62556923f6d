package hms

import (
	"cmp"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/versioning"
)

// defaultCatalog is what Hive 3 and 4 send when they are not told otherwise. It names no revision.
const defaultCatalog = "hive"

// splitUser takes the revision off a name such as etl@dev. A Kerberos name, service/host@REALM, has none.
func splitUser(user string) (author, revision string, found bool) {
	if author, revision, found = strings.Cut(user, "@"); strings.Contains(author, "/") {
		return user, "", false
	}
	return author, revision, found
}

// address finds the revision for the names in a call: its catalog's, else the user's, else the
// listener's. The names themselves can still give another.
func (s *session) address(catalogName, database, name string) (hive.Address, error) {
	// Calls older than catalogs get one as @CATALOG#DATABASE, with ! for an empty name.
	if prefix, rest, found := strings.Cut(database, "#"); found && strings.HasPrefix(prefix, "@") {
		if catalogName, database = prefix[1:], rest; rest == "!" {
			database = ""
		}
	}
	s.lastCatalog = cmp.Or(catalogName, s.lastCatalog)
	at := hive.Address{Revision: s.bound, Catalog: cmp.Or(catalogName, defaultCatalog), Database: database, Name: name}
	_, text, named := splitUser(s.user)
	if !strings.EqualFold(at.Catalog, defaultCatalog) {
		text, named = at.Catalog, true
	}
	if !named {
		return at, nil
	}
	var err error
	if at.Revision, err = versioning.ParseRevision(text); err != nil {
		return at, catalog.Errorf(catalog.UnknownRevision, "a catalog's name, and what follows @ in a user's, is a revision: %w", err)
	}
	return at, nil
}

// address is the session's, and notes the revision for a view that the call may write.
func (r *request) address(catalogName, database, name string) (hive.Address, error) {
	at, err := r.session.address(catalogName, database, name)
	r.caller.CatalogRevision = at.Revision.String()
	return at, err
}

// within returns the address that an object has in a call about at. What it leaves out is at's.
func within(at hive.Address, database, name string) hive.Address {
	at.Database, at.Name = cmp.Or(database, at.Database), cmp.Or(name, at.Name)
	return at
}

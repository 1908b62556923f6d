package catalog

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tarn-catalog/tarn/versioning"
)

// ErrProtected marks the refusal of a direct change to a protected ref.
var ErrProtected = errors.New("is protected")

// Protection keeps the refs that match a pattern from direct writes, resets and deletion.
type Protection struct {
	Refs   string
	Exempt []Exemption
}

// Exemption lets a principal write the namespaces that match a pattern all the same.
type Exemption struct {
	Principal string
	Namespace Name
}

// Rules are what limits the changes to branches, whoever makes them.
type Rules struct {
	Protections []Protection
	// Gate is nil if there are no checks.
	Gate Gate
	// HasAuthentication means that some callers may be unable to read what others can.
	HasAuthentication bool
}

// HasAuthentication reports whether callers prove who they are.
func (c *Catalog) HasAuthentication(ctx context.Context) (bool, error) {
	rules, err := c.hooks.Rules(ctx)
	return rules.HasAuthentication, err
}

// Permit is what a caller may change on one branch.
type Permit struct {
	Caller Caller
	branch string
	right  Right
	// scope is nil if the caller's grants do not limit it.
	scope       scope
	protections []Protection
	gate        Gate
}

// PermitFor returns what the caller may write directly. It refuses one who may write nothing there.
func (c *Catalog) PermitFor(ctx context.Context, caller Caller, branch string) (*Permit, error) {
	return c.permit(ctx, caller, branch, Write)
}

// CheckPublish refuses a caller who may merge nothing into a branch. p may be nil.
func (c *Catalog) CheckPublish(ctx context.Context, caller Caller, branch versioning.Revision, p *Publication) error {
	right, err := rightFor(caller, branch, cmp.Or(p, &Publication{}))
	if err == nil {
		_, err = c.permit(ctx, caller, branch.Start(), right)
	}
	return err
}

// CheckMaintain refuses a caller who may neither write a table on a branch nor merge into it there. Protection is no
// bar to a change that leaves the rows as they are.
func (c *Catalog) CheckMaintain(ctx context.Context, caller Caller, branch string, table Name) (err error) {
	for _, right := range []Right{Merge, Write} {
		var permit *Permit
		permit, err = c.permit(ctx, caller, branch, right)
		if err == nil {
			err = permit.CheckGranted(Table, table)
		}
		if KindOf(err) != Forbidden {
			return err
		}
	}
	return err
}

// rightFor lets whoever writes a branch try its merge into one that they only read.
func rightFor(caller Caller, branch versioning.Revision, p *Publication) (Right, error) {
	switch principal := caller.restricted(); {
	case p.Override != "":
		return Merge, caller.RequireRefAdmin(branch.Start())
	case p.IsTrial && principal != nil && p.SourceBranch != "" && principal.scope(Write, p.SourceBranch) != nil:
		return Read, nil
	}
	return Merge, nil
}

func (c *Catalog) permit(ctx context.Context, caller Caller, ref string, right Right) (permit *Permit, err error) {
	permit = &Permit{Caller: caller, branch: ref, right: right}
	if p := caller.restricted(); p != nil {
		permit.scope = p.scope(right, ref)
		if permit.scope == nil {
			return nil, Errorf(Forbidden, "%s lacks the right %s on %s", p.Name, right, ref)
		}
	}
	rules, err := c.hooks.Rules(ctx)
	permit.gate = rules.Gate
	if right == Write {
		isForOthers := func(p Protection) bool { return !MatchPattern(p.Refs, ref) }
		permit.protections = slices.DeleteFunc(slices.Clone(rules.Protections), isForOthers)
	}
	return permit, err
}

// CheckGranted refuses an entry that the caller's grants do not cover, whatever the protection.
func (p *Permit) CheckGranted(kind Kind, name Name) error {
	if p.scope != nil && !p.scope.covers(namespaceOf(kind, name)) {
		return errDenied(p.Caller.Principal, p.right, kind, name, p.branch)
	}
	return nil
}

// CheckWrite refuses a change to an entry, whether or not it exists.
func (p *Permit) CheckWrite(kind Kind, name Name) error {
	if err := p.CheckGranted(kind, name); err != nil {
		return err
	}
	exempts := func(e Exemption) bool {
		isCaller := p.Caller.Principal != nil && e.Principal == p.Caller.Author()
		return isCaller && scope{e.Namespace}.covers(namespaceOf(kind, name))
	}
	for _, protection := range p.protections {
		if !slices.ContainsFunc(protection.Exempt, exempts) {
			return Errorf(Forbidden, "%s %w: change %s on another branch, and merge that", p.branch, ErrProtected, name)
		}
	}
	return nil
}

func (p *Permit) isWhole() bool { return p.scope == nil || p.scope.isEverything() }

func (p *Permit) checkUnprotected(verb string) error {
	if len(p.protections) > 0 {
		return Errorf(Forbidden, "%s %w, and cannot be %s", p.branch, ErrProtected, verb)
	}
	return nil
}

// checkFlow refuses to point a ref at a version of which the caller could then read more than now.
func (c *Catalog) checkFlow(ctx context.Context, caller Caller, from versioning.Version, ref string) error {
	seen, err := c.readScopeAt(ctx, caller, from)
	if err != nil || seen == nil {
		return err
	}
	p := seen.principal
	for _, pattern := range p.scope(Read, ref) {
		if !seen.scope.covers(pattern) {
			return Errorf(Forbidden, "%s may read the namespaces %s on %s, but not at %s, "+
				"and so cannot give the one the other's tables", p.Name, pattern, ref, seen.revision)
		}
	}
	return nil
}

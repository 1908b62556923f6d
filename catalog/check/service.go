// Package check holds merges and commits to the checks of their branch, and keeps the results. It may
// import catalog/format, catalog/rows, catalog/access and what is below, and no format.
package check

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/access"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/check/internal/policy"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/webhook"
	"github.com/tarn-catalog/tarn/catalog/jobs/lease"
	"github.com/tarn-catalog/tarn/versioning"
)

// parallelScans bounds how many data files a server reads at once.
const parallelScans = 4

// Config is what the service needs.
type Config struct {
	Catalog    *catalog.Catalog
	Formats    format.List
	FileAccess fileaccess.Policy
	Access     *access.Service
	DB         Store
	Leases     *lease.Leases
	Logger     *slog.Logger
}

// Service is safe for concurrent use, also by several servers.
type Service struct {
	config Config
	scans  chan struct{}
}

// New returns the service.
func New(config Config) *Service {
	return &Service{config: config, scans: make(chan struct{}, parallelScans)}
}

// Compile makes the gate that holds commits to a file of checks.
func (s *Service) Compile(text string) (catalog.Gate, error) {
	p, err := policy.Parse(text)
	return &gate{s, p, versionOf(text)}, err
}

// gate is one version of the checks.
type gate struct {
	*Service
	policy  *policy.Policy
	version string
}

func versionOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (s *Service) gate(ctx context.Context) (*gate, error) {
	rules, err := s.config.Access.Rules(ctx)
	if g, ok := rules.Gate.(*gate); ok {
		return g, err
	}
	return &gate{Service: s, policy: &policy.Policy{}}, err
}

func (g *gate) checksOf(branch string, isDirect bool) []*policy.Check {
	return where(g.policy.Checks, func(c *policy.Check) bool { return c.Guards(branch) && (c.IsDirect || !isDirect) })
}

func summarize(checks []*policy.Check) []client.Check {
	spell := func(names []catalog.Name) (texts []string) {
		for _, name := range names {
			texts = append(texts, name.String())
		}
		return texts
	}
	summaries := []client.Check{}
	for _, c := range checks {
		summaries = append(summaries, client.Check{
			Name: c.Name, Kind: string(c.Kind), Severity: string(c.Severity), Branches: c.Branches,
			Tables: spell(c.Tables), Except: spell(c.Except), Direct: c.IsDirect,
		})
	}
	return summaries
}

// List returns the checks in the order of their file, without the tables that the caller may not read.
func (s *Service) List(ctx context.Context, caller catalog.Caller) (client.CheckList, error) {
	g, err := s.gate(ctx)
	var visible []*policy.Check
	for _, c := range g.policy.Checks {
		isVisible := func(pattern catalog.Name) bool {
			return slices.ContainsFunc(c.Branches, func(refs string) bool { return caller.MayKnowOf(refs, pattern) })
		}
		seen := *c
		seen.Tables, seen.Except = where(c.Tables, isVisible), where(c.Except, isVisible)
		if len(seen.Tables) > 0 {
			visible = append(visible, &seen)
		}
	}
	return client.CheckList{Checks: summarize(visible)}, err
}

// Version returns a text that changes when the checks do.
func (s *Service) Version(ctx context.Context) (string, error) {
	g, err := s.gate(ctx)
	return g.version, err
}

// Apply replaces all checks with those of a YAML file.
func (s *Service) Apply(ctx context.Context, caller catalog.Caller, file client.ChecksFile) (client.CheckList, error) {
	var applied client.CheckList
	if err := caller.RequireAdmin("change the checks"); err != nil {
		return applied, err
	}
	next, err := policy.Parse(file.YAML)
	if err != nil {
		return applied, catalog.Invalidf("%w", err)
	}
	current, err := s.gate(ctx)
	if err != nil {
		return applied, err
	}
	var names []string
	for _, c := range next.Checks {
		names = append(names, c.Name)
		if strings.ContainsAny(fmt.Sprint(c.Tables, c.Except), "“”‘’") {
			return applied, catalog.Invalidf("the check %s has curly quotes in a table's name: use plain ones", c.Name)
		}
		if err := s.checkSettings(next, c); err != nil {
			return applied, catalog.Invalidf("the check %s could never pass: %w", c.Name, err)
		}
		notes, err := s.warnings(ctx, caller, c)
		applied.Notes = append(applied.Notes, notes...)
		if err != nil {
			return applied, err
		}
	}
	for _, c := range current.policy.Checks {
		if !slices.Contains(names, c.Name) {
			applied.Removed = append(applied.Removed, c.Name)
		}
	}
	applied.Checks = summarize(next.Checks)
	if file.DryRun || versionOf(file.YAML) == current.version {
		return applied, nil
	}
	return applied, s.config.Access.SetChecks(ctx, caller, file.YAML, strings.Join(names, ", "))
}

func (s *Service) checkSettings(p *policy.Policy, c *policy.Check) (err error) {
	switch {
	case c.Kind == policy.Webhook:
		_, err = webhook.Secret(c.Endpoint.Secret)
	case c.Kind == policy.SQL && p.Trino.Secret != "":
		_, err = webhook.Secret(p.Trino.Secret)
	case c.Reporters != nil && !s.config.Access.IsRequired():
		err = catalog.Invalidf("its reporters are principals, and this server has no authentication")
	}
	return err
}

// warnings points out what may be a misspelling, under which a check would guard nothing.
func (s *Service) warnings(ctx context.Context, caller catalog.Caller, c *policy.Check) (notes []string, err error) {
	for _, branch := range c.Branches {
		rev, err := versioning.ParseRevision(branch)
		if err != nil {
			continue // a pattern
		}
		reader, err := s.config.Catalog.ReadBranch(ctx, caller, rev)
		if catalog.KindOf(err).IsRefusal() {
			notes = append(notes, fmt.Sprintf("%s: there is no branch %s yet.", c.Name, branch))
			continue
		}
		if err != nil {
			return nil, err
		}
		unmatched := slices.Clone(c.Tables)
		for listed, err := range reader.List(ctx, catalog.Scope{Deep: true}) {
			if err != nil {
				return nil, err
			}
			matches := func(pattern catalog.Name) bool { return policy.Matches(pattern, listed.Name) }
			unmatched = slices.DeleteFunc(unmatched, matches)
			if len(unmatched) == 0 {
				break
			}
		}
		for _, pattern := range unmatched {
			notes = append(notes, fmt.Sprintf("%s: no table of %s matches %s yet.", c.Name, branch, pattern))
		}
	}
	return notes, nil
}

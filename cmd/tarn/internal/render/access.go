package render

import (
	"cmp"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/words"
)

// Identity prints a principal and its grants.
func (p *Printer) Identity(identity client.Identity) {
	if identity.Principal == "" {
		p.Line("The server has no authentication.")
		return
	}
	p.Line("%s", bold.of(identity.Principal))
	p.grants(identity.Grants)
}

func (p *Printer) grants(grants []client.Grant) {
	for _, grant := range grants {
		p.Line("  %s on the namespaces %s of the refs %s", cyan.of(grant.Right), grant.Namespaces, grant.Refs)
	}
	if len(grants) == 0 {
		p.Line("  no grants")
	}
}

// Role prints a role's members and grants.
func (p *Printer) Role(role client.Role) {
	p.Line("%s: %s", bold.of(role.Name), cmp.Or(strings.Join(role.Members, ", "), "no members"))
	p.grants(role.Grants)
}

// Tokens prints a line for each token.
func (p *Printer) Tokens(tokens []client.Token) {
	var rows [][]span
	for _, token := range tokens {
		state := green.of("live")
		switch {
		case token.RevokedAt != nil:
			state = red.of("revoked")
		case token.ExpiresAt != nil && token.ExpiresAt.Before(time.Now()):
			state = red.of("expired")
		case token.ExpiresAt != nil:
			state = green.of("until " + words.Timestamp(*token.ExpiresAt))
		}
		rows = append(rows, []span{yellow.of(token.ID), bold.of(token.Principal),
			dim.of(words.Timestamp(token.CreatedAt)), state, plain(token.Comment)})
	}
	p.grid("", rows)
	if len(rows) == 0 {
		p.Line("No tokens.")
	}
}

// Protection prints a protection with its exemptions.
func (p *Printer) Protection(protection client.Protection) {
	p.Line("%s is protected", bold.of(protection.Refs))
	for _, exemption := range protection.Exempt {
		p.Line("  %s may write the namespaces %s", exemption.Principal, exemption.Namespaces)
	}
}

// AuditEvent prints one line.
func (p *Printer) AuditEvent(e client.AuditEvent) {
	p.Line("%s  %s  %s %s  %s", words.Timestamp(e.Time), bold.of(e.Actor), e.Action, e.Subject, dim.of(e.Detail))
}

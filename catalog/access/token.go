package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/audit"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

const (
	tokenPrefix = "tarn_"
	// IssuedLifetime is how long a token from OAuth2 lasts.
	IssuedLifetime  = time.Hour
	maxCommentBytes = 500
	firstAdmin      = "admin"
)

// A token is its id, which may be shown, and 130 random bits. So a plain hash is enough to keep it.
var (
	tokenFormat = regexp.MustCompile(`^tarn_([a-z2-7]{12})_[a-z2-7]{26}$`)
	tokenInText = regexp.MustCompile(strings.Trim(tokenFormat.String(), "^$"))
	idFormat    = regexp.MustCompile(`^[a-z2-7]{12}$`)
)

var errBadToken = catalog.Errorf(catalog.Unauthenticated, "the token is unknown, revoked or expired")

// checkNoSecret keeps a token that was pasted in the wrong place out of the rules, the audit log and errors.
func checkNoSecret(text string) error {
	if tokenInText.MatchString(text) {
		return catalog.Invalidf("that holds a token, which is a secret: name its principal instead")
	}
	return nil
}

// Token is what is known of a token, which is not its secret.
type Token = postgres.Token

func newToken(principal string, lifetime time.Duration) (token Token, secret string) {
	now := time.Now().UTC().Truncate(time.Microsecond)
	token = Token{ID: strings.ToLower(rand.Text()[:12]), Principal: principal, CreatedAt: now}
	secret = tokenPrefix + token.ID + "_" + strings.ToLower(rand.Text()[:26])
	token.Hash = hashOf(secret)
	if lifetime > 0 {
		token.ExpiresAt = new(token.CreatedAt.Add(lifetime))
	}
	return token, secret
}

func hashOf(secret string) []byte {
	hash := sha256.Sum256([]byte(secret))
	return hash[:]
}

// CreateToken returns a new token and, this once, its secret. A lifetime of zero never ends.
func (s *Service) CreateToken(
	ctx context.Context, caller catalog.Caller, principal, comment string, lifetime time.Duration,
) (Token, string, error) {
	if err := caller.RequireAdmin("create tokens"); err != nil {
		return Token{}, "", err
	}
	if err := cmp.Or(CheckPrincipal(principal), checkNoSecret(comment)); err != nil {
		return Token{}, "", err
	}
	if len(comment) > maxCommentBytes || strings.ContainsFunc(comment, unicode.IsControl) {
		return Token{}, "", catalog.Invalidf("a token's comment is one line of at most %d bytes", maxCommentBytes)
	}
	token, secret := newToken(principal, lifetime)
	token.Comment = comment
	return token, secret, s.addToken(ctx, caller, token)
}

func (s *Service) addToken(ctx context.Context, caller catalog.Caller, token Token) error {
	return s.db.AddToken(ctx, token, audit.Event(caller, "create", "token "+token.ID, "for "+token.Principal))
}

// Tokens returns every token that was created, oldest first.
func (s *Service) Tokens(ctx context.Context, caller catalog.Caller) ([]Token, error) {
	if err := caller.RequireAdmin("list tokens"); err != nil {
		return nil, err
	}
	return s.db.Tokens(ctx)
}

// RevokeToken ends a token, and those that OAuth2 has issued for it.
func (s *Service) RevokeToken(ctx context.Context, caller catalog.Caller, id string) (Token, error) {
	if err := caller.RequireAdmin("revoke tokens"); err != nil {
		return Token{}, err
	}
	if !idFormat.MatchString(id) { // it may be the secret, which no error repeats
		return Token{}, catalog.Invalidf(
			"invalid id of a token: expected the 12 characters that follow %s", tokenPrefix)
	}
	token, err := s.db.RevokeToken(ctx, id, audit.Event(caller, "revoke", "token "+id, ""))
	if errors.Is(err, postgres.ErrNotFound) {
		return Token{}, catalog.Errorf(catalog.NoSuchRule, "there is no token %s, or it is revoked already", id)
	}
	return token, err
}

func (s *Service) liveToken(ctx context.Context, secret string) (Token, error) {
	match := tokenFormat.FindStringSubmatch(secret)
	if match == nil {
		return Token{}, errBadToken
	}
	token, err := s.db.LiveToken(ctx, match[1])
	isWrong := err == nil && subtle.ConstantTimeCompare(token.Hash, hashOf(secret)) != 1
	if isWrong || errors.Is(err, postgres.ErrNotFound) {
		return Token{}, errBadToken
	}
	return token, err
}

// Issue returns a token that lasts for IssuedLifetime, in exchange for a live one. client, if it is
// given, must be that one's principal.
func (s *Service) Issue(ctx context.Context, client, secret string) (string, error) {
	if !s.config.Required {
		return "", catalog.Invalidf("this server has no authentication: leave the credential out")
	}
	parent, err := s.liveToken(ctx, secret)
	if err != nil {
		return "", err
	}
	if client != "" && client != parent.Principal {
		return "", catalog.Errorf(catalog.Unauthenticated, "the client id must be the principal that the token is for")
	}
	token, issued := newToken(parent.Principal, IssuedLifetime)
	token.Parent = cmp.Or(parent.Parent, &parent.ID)
	return issued, s.db.AddIssuedToken(ctx, token)
}

// MakeAdmin gives the principal admin every right and a token, if the catalog has never had a token or if
// forced. keep gets the secret first, so that no token exists which nobody has. It reports whether it did.
func (s *Service) MakeAdmin(ctx context.Context, force bool, keep func(secret string) error) (bool, error) {
	if tokens, err := s.db.Tokens(ctx); err != nil || len(tokens) > 0 && !force {
		return false, err
	}
	token, secret := newToken(firstAdmin, 0)
	if err := keep(secret); err != nil {
		return false, err
	}
	everything := RoleChange{AddMembers: []string{firstAdmin}, AddGrants: []Grant{{catalog.Admin.String(), "*", "*"}}}
	if _, err := s.ChangeRole(ctx, catalog.Server, firstAdmin, everything); err != nil {
		return false, err
	}
	token.Comment = "made when the server started"
	return true, s.addToken(ctx, catalog.Server, token)
}

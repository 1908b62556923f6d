package files

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	"github.com/hashicorp/golang-lru/v2/expirable"
)

const (
	vendedLifetime = time.Hour
	// vendedReuse leaves every client most of that.
	vendedReuse    = 5 * time.Minute
	vendedKept     = 10_000
	vendTimeout    = 20 * time.Second
	maxSessionName = 64
)

// Credentials are temporary ones for S3.
type Credentials struct {
	KeyID, Secret, SessionToken string
	Expires                     time.Time
}

// Vendor gets credentials from STS that reach only some folders. It is safe for concurrent use.
type Vendor struct {
	client    *sts.Client
	role      string
	partition string
	recent    *expirable.LRU[[2]string, Credentials]
}

// NewVendor reads the standard AWS settings. It sends nothing.
func NewVendor(ctx context.Context, role string) (*Vendor, error) {
	parts := strings.Split(role, ":")
	if len(parts) < 6 || parts[0] != "arn" {
		return nil, fmt.Errorf("invalid role %q: expected an ARN such as arn:aws:iam::123456789012:role/tarn", role)
	}
	settings, err := config.LoadDefaultConfig(ctx, config.WithLogger(logging.Nop{}),
		config.WithDefaultRegion(compatibleRegion))
	if err != nil {
		return nil, fmt.Errorf("reading the AWS settings: %w", err)
	}
	recent := expirable.NewLRU[[2]string, Credentials](vendedKept, nil, vendedReuse)
	return &Vendor{client: sts.NewFromConfig(settings), role: role, partition: parts[1], recent: recent}, nil
}

var (
	notInSessionName = regexp.MustCompile(`[^\w+=,.@-]`)
	policyWildcards  = strings.NewReplacer("*", "${*}", "?", "${?}", "$", "${$}")
)

// Reach is what credentials may do: read some folders and perhaps write them. They never delete.
type Reach struct {
	Folders []string
	Write   bool
	// ReadOnlyEndings end the names of files that they do not write all the same.
	ReadOnlyEndings []string
}

// Vend returns no credentials if no folder is in S3. holder is what the store's log will call their user.
func (v *Vendor) Vend(ctx context.Context, holder string, reach Reach) (*Credentials, error) {
	policy := v.policy(reach)
	if policy == "" {
		return nil, nil
	}
	session := "tarn-" + notInSessionName.ReplaceAllString(holder, "-")
	key := [2]string{session[:min(len(session), maxSessionName)], policy}
	if known, ok := v.recent.Get(key); ok {
		return &known, nil
	}
	ctx, cancel := context.WithTimeout(ctx, vendTimeout)
	defer cancel()
	reply, err := v.client.AssumeRole(ctx, &sts.AssumeRoleInput{
		RoleArn: &v.role, RoleSessionName: &key[0], Policy: &policy,
		DurationSeconds: new(int32(vendedLifetime.Seconds())),
	})
	if err != nil {
		return nil, fmt.Errorf("%w: STS gave no credentials: %w", ErrUnavailable, withoutSecrets(err))
	}
	if reply.Credentials == nil {
		return nil, fmt.Errorf("%w: STS gave no credentials", ErrUnavailable)
	}
	c := reply.Credentials
	vended := Credentials{aws.ToString(c.AccessKeyId), aws.ToString(c.SecretAccessKey), aws.ToString(c.SessionToken),
		aws.ToTime(c.Expiration)}
	v.recent.Add(key, vended)
	return &vended, nil
}

func (v *Vendor) policy(reach Reach) string {
	actions := []string{"s3:GetObject"}
	if reach.Write {
		actions = append(actions, "s3:PutObject", "s3:AbortMultipartUpload")
	}
	var statements []map[string]any
	for _, folder := range reach.Folders {
		rest, inS3 := strings.CutPrefix(Standard(folder), "s3://")
		if !inS3 {
			continue
		}
		bucket, prefix, _ := strings.Cut(policyWildcards.Replace(strings.TrimRight(rest, "/")+"/"), "/")
		resource := "arn:" + v.partition + ":s3:::" + bucket
		statements = append(statements,
			map[string]any{"Effect": "Allow", "Action": actions, "Resource": resource + "/" + prefix + "*"},
			map[string]any{
				"Effect": "Allow", "Action": "s3:ListBucket", "Resource": resource,
				"Condition": map[string]any{"StringLike": map[string]string{"s3:prefix": prefix + "*"}},
			})
	}
	if statements == nil {
		return ""
	}
	if reach.Write && len(reach.ReadOnlyEndings) > 0 {
		var resources []string
		for _, ending := range reach.ReadOnlyEndings {
			resources = append(resources, "arn:"+v.partition+":s3:::*/*"+ending)
		}
		statements = append(statements,
			map[string]any{"Effect": "Deny", "Action": "s3:PutObject", "Resource": resources})
	}
	text, _ := json.Marshal(map[string]any{"Version": "2012-10-17", "Statement": statements}) // strings cannot fail
	return string(text)
}

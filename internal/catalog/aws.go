package catalog

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	"github.com/xlate-io/xlate/config"
	"github.com/xlate-io/xlate/internal/usage"
)

// RequestTimeout bounds one request to a catalog.
const RequestTimeout = time.Minute

// ErrCredentials reports that AWS's chain gave no credentials.
var ErrCredentials = errors.New("found no usable AWS credentials")

// An Account is a catalog's AWS settings.
type Account struct {
	aws.Config
	source aws.CredentialsProvider
	last   atomic.Pointer[aws.Credentials]
}

// OpenAccount reads the environment and AWS's shared files.
func OpenAccount(ctx context.Context, c config.Catalog) (*Account, error) {
	settings, err := awsconfig.LoadDefaultConfig(ctx,
		awsconfig.WithSharedConfigProfile(c.Profile), awsconfig.WithRegion(c.Region), awsconfig.WithLogger(logging.Nop{}),
		awsconfig.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(RequestTimeout)))
	if err != nil {
		return nil, fmt.Errorf("read the AWS configuration: %w", err)
	}
	if settings.Region == "" {
		return nil, usage.Errorf("no AWS region; give the catalog a region, or set AWS_REGION")
	}
	a := &Account{Config: settings, source: settings.Credentials}
	if c.Role != "" {
		role := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(settings), c.Role,
			func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = "xlate" })
		a.source = aws.NewCredentialsCache(role, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
	}
	a.Credentials = a
	return a, nil
}

// Retrieve implements aws.CredentialsProvider. It does not wrap the SDK's error, which may quote the
// output of a credential process.
func (a *Account) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := a.source.Retrieve(ctx)
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return credentials, fmt.Errorf("%w (%s); log in again, or check the catalog's profile and role", ErrCredentials, api.ErrorCode())
	}
	if err != nil {
		return credentials, fmt.Errorf("%w; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, log in, or give the catalog a profile", ErrCredentials)
	}
	a.last.Store(&credentials)
	return credentials, nil
}

// Secrets returns what a server may echo of a signed request.
func (a *Account) Secrets() []string {
	if last := a.last.Load(); last != nil {
		return []string{last.SessionToken, last.SecretAccessKey, last.AccessKeyID}
	}
	return nil
}

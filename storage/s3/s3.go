// Package s3 is the store for Amazon S3 and the servers that imitate it.
//
// Every commit of xlate's rests on one request, a PUT with If-None-Match. Some servers accept that
// header and overwrite all the same, so the store proves that a bucket honours it before the first
// write. And a request that timed out may have taken effect, so each write carries a token by which
// the store can tell its own object from a rival's.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"github.com/xlate-io/xlate/storage"
)

// Options adjust a store. What is left empty comes from the environment and the shared AWS files,
// as it does for the AWS command line.
type Options struct {
	Profile  string
	RoleARN  string // a role to assume with the credentials that are found
	KMSKeyID string // the key for SSE-KMS; without it, the bucket's default applies
	Region   string
	Endpoint string // a server other than Amazon's, which is then addressed in path style
}

// New returns a store for s3: URIs. It reads no configuration and makes no request until it is used.
func New(options Options) storage.Store {
	return &store{options: options, patience: time.Minute, pause: 50 * time.Millisecond}
}

// idleConnections keeps a connection for each of the parallel requests of two busy tables.
const idleConnections = 128

type store struct {
	options  Options
	patience time.Duration // how long a server may be silent
	pause    time.Duration // the longest wait before the first retry

	mu      sync.Mutex
	client  *client
	buckets sync.Map // of *bucket, by name
}

// A bucket is what has been learned of one.
type bucket struct {
	exists atomic.Bool

	probing     sync.Mutex
	conditional bool // it honours If-None-Match
}

// An object is where a URI points.
type object struct {
	uri, bucket, key string
	known            *bucket
}

func (s *store) locate(uri string) (object, error) {
	rest, ok := strings.CutPrefix(storage.Canonical(uri), "s3://")
	name, key, _ := strings.Cut(rest, "/")
	if !ok || name == "" {
		return object{}, fmt.Errorf("%s is not of the form s3://bucket/key", uri)
	}
	if strings.HasSuffix(name, "--x-s3") {
		return object{}, fmt.Errorf("%s: a directory bucket does not list keys in order: %w", uri, errors.ErrUnsupported)
	}
	known, ok := s.buckets.Load(name)
	if !ok {
		known, _ = s.buckets.LoadOrStore(name, new(bucket))
	}
	return object{uri, name, key, known.(*bucket)}, nil
}

// A client is the SDK's, with the credentials that it signs with.
type client struct {
	*sdk.Client
	provider aws.CredentialsProvider
	last     atomic.Pointer[aws.Credentials]
}

// Retrieve implements aws.CredentialsProvider.
func (c *client) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := c.provider.Retrieve(ctx)
	if err != nil {
		return credentials, &credentialsError{err}
	}
	c.last.Store(&credentials)
	return credentials, nil
}

func (s *store) connect(ctx context.Context) (*client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil {
		return s.client, nil
	}
	pool := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConns, t.MaxIdleConnsPerHost = 2*idleConnections, idleConnections
	})
	settings, err := config.LoadDefaultConfig(ctx,
		config.WithSharedConfigProfile(s.options.Profile), config.WithRegion(s.options.Region),
		config.WithHTTPClient(pool), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("read the AWS configuration: %w", err)
	}
	settings.Region = cmp.Or(settings.Region, "us-east-1")
	if s.options.Endpoint != "" {
		settings.BaseEndpoint = &s.options.Endpoint
	}
	c := &client{provider: settings.Credentials}
	if s.options.RoleARN != "" {
		role := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(settings), s.options.RoleARN,
			func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = "xlate" })
		c.provider = aws.NewCredentialsCache(role, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
	}
	c.Client = sdk.NewFromConfig(settings, func(o *sdk.Options) {
		if s.options.Endpoint != "" {
			o.BaseEndpoint = &s.options.Endpoint
		}
		o.UsePathStyle = o.BaseEndpoint != nil
		o.Credentials = c
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0 // the SDK would repeat a write without reading back
		// Many servers lack the SDK's newer checksums; every server checks the Content-MD5 that we send.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	s.client = c
	return c, nil
}

// disconnect has the next call read the configuration again, which may have new credentials by then.
func (s *store) disconnect(c *client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client == c {
		s.client = nil
	}
}

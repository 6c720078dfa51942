package glue

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/xlate-io/xlate/config"
	"github.com/xlate-io/xlate/internal/catalog"
)

const (
	// mostAttempts allows for Glue's low limits on requests a second.
	mostAttempts   = 5
	maxAnswerBytes = 256 << 20
	notFound       = "EntityNotFoundException"
	exists         = "AlreadyExistsException"
)

// A client speaks Glue's JSON protocol, with the SDK's credentials, signatures and rules for
// retrying. The SDK's own client builds a schema of the whole service when the process starts, which
// takes longer than a sync that finds nothing new.
type client struct {
	account  *catalog.Account
	endpoint string
	id       string // of the catalog, or "" for the caller's
	retryer  aws.Retryer
}

func newClient(ctx context.Context, settings config.Catalog) (*client, error) {
	account, err := catalog.OpenAccount(ctx, settings)
	if err != nil {
		return nil, err
	}
	c := &client{account: account, endpoint: settings.URI, id: settings.CatalogID}
	c.retryer = retry.AddWithMaxAttempts(retry.NewStandard(), cmp.Or(account.RetryMaxAttempts, mostAttempts))
	if c.endpoint == "" {
		c.endpoint, err = endpointOf(ctx, account.Config)
	}
	return c, err
}

// A failure is an answer that is no success. Its methods are those that the SDK's rules for retrying ask.
type failure struct {
	operation, code, message string
	status                   int
}

func (f *failure) ErrorCode() string   { return f.code }
func (f *failure) HTTPStatusCode() int { return f.status }

func (f *failure) Error() string {
	said := strings.TrimSuffix(f.code+": "+f.message, ": ")
	switch f.code {
	case "AccessDeniedException":
		return fmt.Sprintf("access denied (%s); allow glue:%s, in IAM and any Lake Formation grants", said, f.operation)
	case "ExpiredTokenException", "ExpiredToken":
		return "the AWS credentials have expired; renew them"
	case "UnrecognizedClientException", "InvalidSignatureException":
		return fmt.Sprintf("the AWS credentials were not accepted (%s); check the keys, the catalog's profile, and this machine's clock", f.code)
	}
	return fmt.Sprintf("%s failed: %s", f.operation, said)
}

// code returns Glue's name for an error, or "".
func code(err error) string {
	if f, ok := errors.AsType[*failure](err); ok {
		return f.code
	}
	return ""
}

// call runs an operation. Repeating a write is safe: it conflicts with its own first try, and the
// caller looks again.
func (c *client) call(ctx context.Context, operation string, in request) (*answer, error) {
	in.CatalogID = c.id
	body, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		out, err := c.try(ctx, operation, body)
		if err == nil || attempt >= c.retryer.MaxAttempts() || !c.retryer.IsErrorRetryable(err) {
			return out, err
		}
		pause, _ := c.retryer.RetryDelay(attempt, err) // the standard one never fails
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}

func (c *client) try(ctx context.Context, operation string, body []byte) (*answer, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(c.endpoint, "/")+"/", bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the endpoint of Glue is no valid address; check the catalog's uri, and AWS_ENDPOINT_URL")
	}
	r.Header.Set("Content-Type", "application/x-amz-json-1.1")
	r.Header.Set("X-Amz-Target", "AWSGlue."+operation)
	r.Header.Set("User-Agent", "xlate")
	credentials, err := c.account.Retrieve(ctx)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(body)
	if err := v4.NewSigner().SignHTTP(ctx, credentials, r, hex.EncodeToString(sum[:]), "glue", c.account.Region, time.Now()); err != nil {
		return nil, err
	}
	response, err := c.account.HTTPClient.Do(r)
	if err != nil {
		return nil, unreachable{&smithyhttp.RequestSendError{Err: cmp.Or(errors.Unwrap(err), err)}}
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)); err != nil {
		return nil, unreachable{&smithyhttp.RequestSendError{Err: err}}
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, c.parseFailure(operation, response, body)
	}
	out := new(answer)
	if len(body) > 0 && json.Unmarshal(body, out) != nil {
		return nil, fmt.Errorf("%s does not answer as Glue does; check the catalog's uri", r.URL.Host)
	}
	return out, nil
}

// unreachable is an error of the connection, in the form that the SDK retries.
type unreachable struct{ *smithyhttp.RequestSendError }

func (e unreachable) Error() string { return "cannot reach Glue: " + e.Err.Error() }

func (c *client) parseFailure(operation string, response *http.Response, body []byte) *failure {
	var said struct {
		Type          string `json:"__type"`
		Code, Message string
	}
	_ = json.Unmarshal(body, &said) // a proxy may answer anything
	// A name may have a namespace before it, and a URI after.
	name, _, _ := strings.Cut(cmp.Or(response.Header.Get("X-Amzn-Errortype"), said.Code, said.Type, response.Status), ":")
	name = name[strings.LastIndexByte(name, '#')+1:]
	secrets := c.account.Secrets()
	return &failure{operation, catalog.Quote(name, secrets...), catalog.Quote(said.Message, secrets...), response.StatusCode}
}

// pages calls visit with each page of a listing.
func (c *client) pages(ctx context.Context, operation string, in request, visit func(*answer)) error {
	for {
		page, err := c.call(ctx, operation, in)
		if err != nil {
			return err
		}
		if visit(page); page.NextToken == "" || page.NextToken == in.NextToken {
			return nil
		}
		in.NextToken = page.NextToken
	}
}

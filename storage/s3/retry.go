package s3

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
)

const (
	maxAttempts = 8
	// slowestRate is the fewest bytes in a second at which an upload is still thought to be moving.
	slowestRate = 64 << 10
)

// errSilent ends a request to which the server has stopped answering.
var errSilent = errors.New("the server did not answer in time")

// do runs a request until it succeeds or fails for good, and explains any failure.
func (s *store) do(ctx context.Context, op string, o object, request func(*client) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c, err := s.connect(ctx)
	if err != nil {
		return &fs.PathError{Op: op, Path: o.uri, Err: err}
	}
	for attempt := 1; ; attempt++ {
		if err = request(c); err == nil || code(err) == "NoSuchKey" {
			o.known.exists.Store(true)
		}
		if err == nil {
			return nil
		}
		if attempt == maxAttempts || !transient(err) || !s.wait(ctx, attempt) {
			break
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if expired(err) {
		s.disconnect(c)
	}
	return &fs.PathError{Op: op, Path: o.uri, Err: c.explain(err, o)}
}

// call is do, for a request that is over when it returns, and that moves about size bytes.
func (s *store) call(ctx context.Context, op string, o object, size int64, request func(context.Context, *client) error) error {
	return s.do(ctx, op, o, func(c *client) error {
		return s.within(ctx, size, func(ctx context.Context) error { return request(ctx, c) })
	})
}

func (s *store) within(ctx context.Context, size int64, request func(context.Context) error) error {
	limited, cancel := context.WithTimeoutCause(ctx, s.patience+time.Duration(size/slowestRate)*time.Second, errSilent)
	defer cancel()
	return cause(limited, request(limited))
}

// cause tells a request that we cut short from one that failed.
func cause(ctx context.Context, err error) error {
	if err != nil && errors.Is(context.Cause(ctx), errSilent) {
		return errSilent
	}
	return err
}

// wait pauses before a retry, for a random time, so that throttled clients do not return together.
func (s *store) wait(ctx context.Context, attempt int) bool {
	timer := time.NewTimer(rand.N(s.pause << (attempt - 1)))
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return false
	case <-timer.C:
		return true
	}
}

func transient(err error) bool {
	if _, ok := errors.AsType[*credentialsError](err); ok {
		return false // the provider has done its own retrying
	}
	if _, garbled := errors.AsType[*smithy.DeserializationError](err); garbled && status(err) == http.StatusOK {
		return true
	}
	switch code(err) {
	case "ConditionalRequestConflict", "OperationAborted", "InternalError", "BadDigest":
		return true
	}
	return errors.Is(err, errSilent) || errors.Is(err, io.ErrUnexpectedEOF) || status(err) == http.StatusTooManyRequests ||
		retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err) == aws.TrueTernary
}

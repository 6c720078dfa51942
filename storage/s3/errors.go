package s3

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// A failure is an error in our own words. It does not wrap the SDK's, whose text may quote a
// request, a token, or the output of a credential process.
type failure struct {
	text   string
	kind   error // one of fs's, or nil
	status int   // of the response, or 0
}

func (f *failure) Error() string { return f.text }
func (f *failure) Unwrap() error { return f.kind }

// A credentialsError is a failure to get credentials at all.
type credentialsError struct{ cause error }

func (e *credentialsError) Error() string {
	if code := code(e.cause); code != "" {
		return "AWS gave no credentials for the profile or role (" + code + "); log in again, or check --aws-profile and --aws-role"
	}
	return "found no usable AWS credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, log in, or pass --aws-profile"
}

// code returns the server's name for an error, or "".
func code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// status returns the HTTP status behind an error, ours or the SDK's, or 0.
func status(err error) int {
	if f, ok := errors.AsType[*failure](err); ok {
		return f.status
	}
	if response := responseOf(err); response != nil {
		return response.StatusCode
	}
	return 0
}

func responseOf(err error) *http.Response {
	if e, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && e.Response != nil {
		return e.Response.Response
	}
	return nil
}

func expired(err error) bool {
	code := code(err)
	return code == "ExpiredToken" || code == "ExpiredTokenException" || code == "TokenRefreshRequired"
}

// explain names the cause of a failed request, and what to do about it.
func (c *client) explain(err error, o object) error {
	if e, ok := errors.AsType[*credentialsError](err); ok {
		return &failure{text: e.Error(), kind: fs.ErrPermission}
	}
	f, code, region := &failure{status: status(err)}, code(err), ""
	if response := responseOf(err); response != nil {
		region = response.Header.Get("X-Amz-Bucket-Region")
	}
	switch {
	case code == "NoSuchBucket": // not ErrNotExist, which callers would take for an empty folder
		f.text = fmt.Sprintf("bucket %s does not exist; check its name, and AWS_ENDPOINT_URL", o.bucket)
	case code == "NoSuchKey" || code == "NotFound" || errors.Is(err, fs.ErrNotExist):
		f.text, f.kind = "no such object", fs.ErrNotExist
	case f.status == http.StatusPreconditionFailed:
		f.text, f.kind = "the object exists", fs.ErrExist
	case expired(err):
		f.text, f.kind = "the AWS credentials have expired; renew them", fs.ErrPermission
	case code == "InvalidAccessKeyId" || code == "SignatureDoesNotMatch" || code == "InvalidToken":
		f.text, f.kind = "the server does not accept the AWS credentials ("+code+"); check the keys, or --aws-profile", fs.ErrPermission
	case code == "RequestTimeTooSkewed":
		f.text = "this machine's clock is too far from the server's; set it"
	case region != "" && region != c.Options().Region && f.status != http.StatusForbidden && f.status < http.StatusInternalServerError:
		f.text = fmt.Sprintf("bucket %s is in region %s, not %s; set AWS_REGION=%[2]s", o.bucket, region, c.Options().Region)
	case f.status == http.StatusMovedPermanently || code == "AuthorizationHeaderMalformed" || code == "IllegalLocationConstraintException":
		f.text = fmt.Sprintf("bucket %s is not in region %s (%s); set AWS_REGION", o.bucket, c.Options().Region, c.quote(err))
	case f.status == http.StatusForbidden:
		f.text = "access denied (" + c.quote(err) + "); check the policies of the role, the bucket and any KMS key"
		f.kind = fs.ErrPermission
	default:
		f.text = c.quote(err)
	}
	return f
}

// quote returns what the server or the network said, less any credentials.
func (c *client) quote(err error) string {
	text := err.Error()
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		text = api.ErrorCode() + ": " + cmp.Or(api.ErrorMessage(), http.StatusText(status(err)))
	} else if request, ok := errors.AsType[*url.Error](err); ok {
		text = "cannot reach the server: " + request.Err.Error()
	}
	if last := c.last.Load(); last != nil {
		for _, secret := range []string{last.SessionToken, last.SecretAccessKey, last.AccessKeyID} {
			if secret != "" {
				text = strings.ReplaceAll(text, secret, "***")
			}
		}
	}
	return fmt.Sprintf("%.400s", strings.Join(strings.Fields(text), " "))
}

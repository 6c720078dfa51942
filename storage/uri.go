package storage

import (
	"path"
	"strings"
)

// Canonical gives the one spelling of an absolute URI: "/a/b" for "file:/a/b" and "file:///a/b",
// and "s3://b/k" for "s3a:" and "s3n:", without a trailing slash. It decodes nothing.
func Canonical(uri string) string {
	switch scheme := Scheme(uri); scheme {
	case "":
		return clean(uri)
	case "file":
		rest := strings.TrimPrefix(uri[len("file:"):], "//localhost/")
		if local, ok := strings.CutPrefix(rest, "//"); ok && strings.HasPrefix(local, "/") {
			rest = local
		} else if !strings.HasPrefix(rest, "/") {
			rest = "/" + rest
		}
		rest = clean(rest)
		if hasDrive(rest[1:]) {
			return rest[1:]
		}
		return rest
	case "s3", "s3a", "s3n":
		return "s3" + strings.TrimRight(uri[len(scheme):], "/")
	}
	return strings.TrimRight(uri, "/")
}

// clean is path.Clean, and quick about a path that needs nothing, as nearly all of a table's do.
func clean(p string) string {
	if len(p) > 1 && p[0] == '/' && p[len(p)-1] != '/' && !strings.Contains(p, "//") && !strings.Contains(p, "/.") {
		return p
	}
	return path.Clean(p)
}

// Scheme returns a URI's scheme in lower case, or "" for a plain path.
func Scheme(uri string) string {
	for i := range len(uri) {
		switch c := uri[i]; {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z':
		case i > 0 && ('0' <= c && c <= '9' || c == '+' || c == '-' || c == '.'):
		case c == ':' && i > 1 && strings.HasPrefix(uri[i+1:], "/"):
			return strings.ToLower(uri[:i])
		default:
			return ""
		}
	}
	return ""
}

func hasDrive(p string) bool {
	return len(p) > 2 && p[1] == ':' && p[2] == '/' && 'a' <= p[0]|0x20 && p[0]|0x20 <= 'z'
}

// IsAbs reports whether uri is a URI with a scheme or an absolute path.
func IsAbs(uri string) bool { return strings.HasPrefix(uri, "/") || hasDrive(uri) || Scheme(uri) != "" }

// Join appends elements to a URI, skipping empty ones.
func Join(uri string, elements ...string) string {
	for _, e := range elements {
		if e != "" {
			uri = strings.TrimSuffix(uri, "/") + "/" + e
		}
	}
	return uri
}

// Dir returns a URI without its last element.
func Dir(uri string) string {
	i := strings.LastIndexByte(uri, '/')
	switch {
	case i == 0:
		return "/"
	case i < 0 || uri[i-1] == '/':
		return uri
	}
	return uri[:i]
}

// Base returns a URI's last element.
func Base(uri string) string { return uri[strings.LastIndexByte(uri, '/')+1:] }

// Rel returns the part of uri that is below root, and whether uri is below root at all.
func Rel(root, uri string) (string, bool) {
	root = strings.TrimSuffix(root, "/")
	if len(uri) <= len(root)+1 || uri[len(root)] != '/' || uri[:len(root)] != root {
		return "", false
	}
	rel := uri[len(root)+1:]
	if strings.Contains(rel, "..") && strings.Contains("/"+rel+"/", "/../") {
		return "", false
	}
	return rel, true
}

package config

import (
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/xlate-io/xlate/internal/usage"
)

// A Catalog is an AWS Glue or Iceberg REST catalog.
type Catalog struct {
	Type string // "glue" or "rest"
	// URI is a REST catalog's address, or an endpoint in place of Glue's own.
	URI string

	// These are for Glue, and for a REST catalog that takes SigV4.
	Region, Profile, Role string
	CatalogID             string // Glue's account, if not the caller's

	// These are for a REST catalog.
	Warehouse string
	Token     string // a bearer token; a secret
	// Credential is OAuth2's "client_id:client_secret"; a secret.
	Credential       string
	OAuth2URI, Scope string
	SigV4            bool
	SigningName      string
}

// texts gives the catalog's text fields by their keys in the file.
func (c *Catalog) texts() map[string]*string {
	return map[string]*string{
		"type": &c.Type, "uri": &c.URI, "region": &c.Region, "profile": &c.Profile, "role": &c.Role, "catalog_id": &c.CatalogID,
		"warehouse": &c.Warehouse, "token": &c.Token, "credential": &c.Credential, "oauth2_uri": &c.OAuth2URI, "scope": &c.Scope,
		"signing_name": &c.SigningName,
	}
}

func (p parser) catalog(node *yaml.Node) (c Catalog, err error) {
	texts := c.texts()
	err = p.fields(node, append(slices.Sorted(maps.Keys(texts)), "sigv4"), func(key string, value *yaml.Node) error {
		text, err := p.text(value)
		if key != "sigv4" {
			*texts[key] = strings.TrimSpace(text) // a secret from a file often ends in a newline
		} else if err == nil {
			c.SigV4, err = parseBool(text)
			err = p.at(value).blame(err)
		}
		return err
	})
	if err != nil {
		return c, err
	}
	c.Type = strings.ToLower(c.Type)
	return c, p.at(node).blame(c.check())
}

// check quotes no value, since a secret may have been put under the wrong key.
func (c *Catalog) check() error {
	if c.Type != "glue" && c.Type != "rest" {
		return usage.Unknown("catalog type", c.Type, []string{"glue", "rest"})
	}
	for _, key := range []string{"uri", "oauth2_uri"} {
		text := *c.texts()[key]
		switch address, err := url.Parse(text); {
		case text == "":
		case err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "":
			return usage.Errorf("%s is no address; write one such as https://catalog.example.com", key)
		case address.User != nil || address.RawQuery != "" || address.Fragment != "":
			return usage.Errorf("%s cannot hold a password or a query; use token, credential and warehouse", key)
		}
	}
	switch {
	case c.Type == "glue" && (c.SigV4 || c.Warehouse+c.Token+c.Credential+c.OAuth2URI+c.Scope+c.SigningName != ""):
		return usage.Errorf("a Glue catalog takes only region, profile, role, catalog_id and uri; for Glue's REST endpoint, use type: rest")
	case c.Type == "rest" && c.URI == "":
		return usage.Errorf("a REST catalog needs a uri")
	case c.Token != "" && c.Credential != "", c.SigV4 && c.Token+c.Credential != "":
		return usage.Errorf("token, credential and sigv4 exclude each other; give one")
	case c.Type == "rest" && !c.SigV4 && c.SigningName+c.Profile+c.Role != "":
		return usage.Errorf("signing_name, profile and role are for signed requests; add sigv4: true")
	}
	return nil
}

var (
	placeholder = regexp.MustCompile(`\{[^{}]*\}?`)
	// reference matches what is meant as CATALOG:NAME, and not as a path or a URL.
	reference = regexp.MustCompile(`^([\w-]{2,}):[^/\\]+$`)
)

// checkCatalogs checks the names that a table has in catalogs.
func (c *Config) checkCatalogs(t Table) error {
	for _, text := range []string{t.Source, t.Discover} {
		if _, _, declared := c.InCatalog(text); declared || !reference.MatchString(text) {
			continue
		}
		if _, err := os.Stat(text); err != nil { // a folder may have such a name too
			in, _, _ := strings.Cut(text, ":")
			if len(c.Catalogs) == 0 {
				return usage.Errorf("%s is no folder, and there is no catalog %s; declare it under catalogs, in the --config file", text, in)
			}
			return usage.Unknown("catalog", in, slices.Sorted(maps.Keys(c.Catalogs)))
		}
	}
	if t.Publish == "" {
		return nil
	}
	_, name, declared := c.InCatalog(t.Publish)
	if parts := strings.Split(name, "."); !declared || len(parts) < 2 || slices.Contains(parts, "") {
		return usage.Errorf("publish is %q; write CATALOG:DB.TABLE, with a catalog that --config declares", t.Publish)
	}
	known := []string{"{db}", "{table}", "{format}"}
	for _, word := range placeholder.FindAllString(name, -1) {
		if !slices.Contains(known, word) {
			return usage.Unknown("placeholder", word, known)
		}
	}
	shared := func(other Table) bool { return other.Publish == t.Publish }
	if !strings.Contains(name, "{table}") && (t.Discover != "" || !strings.Contains(name, "{db}") && slices.ContainsFunc(c.Tables, shared)) {
		return usage.Errorf("several tables would be published as %s; put {table} in that name", t.Publish)
	}
	return nil
}
